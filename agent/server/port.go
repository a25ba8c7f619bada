package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node/dispatch"
)

const (
	handshakeTimeout = 10 * time.Second

	answerToPlainHTTP = "HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n" +
		`{"kind":"invalid","message":"this port of xce takes only TLS; use https, with the certificate from xce cluster ca, or the port of --http for the dashboard"}` + "\n"
)

// Port is a node's one TCP port. The TLS handshake says whether a connection is
// for Raft or for the API.
type Port struct {
	listener  net.Listener
	identity  *pki.Identity
	raft, api *queue
	http      *http.Server

	server  *Server
	serving chan struct{} // closed once server is set
}

// NewPort takes over a listener. It accepts nothing until Serve.
func NewPort(listener net.Listener, identity *pki.Identity, log hclog.Logger) *Port {
	return &Port{
		listener: listener, identity: identity, serving: make(chan struct{}),
		raft: newQueue(listener.Addr()), api: newQueue(listener.Addr()), http: newHTTPServer(log),
	}
}

func newHTTPServer(log hclog.Logger) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: handshakeTimeout,
		ReadTimeout:       time.Minute,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       5 * time.Minute,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: time.Minute},
		ErrorLog:          log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}), // it reports each dropped connection
	}
}

// Serve starts answering, in the background.
func (p *Port) Serve(s *Server) {
	p.server, p.http.Handler = s, answering(func(in *http.Request) wire.Answer { return s.receive(in, door{prove: s.proveAtPort, forNodes: true}) })
	close(p.serving)
	go func() { _ = p.http.Serve(p.api) }() // it ends with Close
	go p.accept()
}

func (p *Port) accept() {
	config := p.identity.ServerTLS("h2", "http/1.1", raftProtocol)
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if !slices.Contains(hello.SupportedProtos, raftProtocol) {
			dispatch.Yield()
		}
		return nil, nil
	}
	for {
		conn, err := p.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of file descriptors, most likely
			p.server.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(time.Second)
		default:
			go p.sort(tls.Server(conn, config))
		}
	}
}

func (p *Port) sort(conn *tls.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	err, to, sorted := conn.HandshakeContext(ctx), p.api, net.Conn(conn)
	if err == nil && conn.ConnectionState().NegotiatedProtocol == raftProtocol {
		to = p.raft
		sorted, err = p.admitToRaft(conn)
	}
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
		_, _ = io.WriteString(notTLS.Conn, answerToPlainHTTP)
	}
	if err != nil {
		p.server.Log.Debug("refused a connection", "from", conn.RemoteAddr(), "error", err)
		_ = conn.Close()
		return
	}
	select {
	case to.conns <- sorted:
	case <-to.closed.Done():
		_ = sorted.Close()
	}
}

// proveAtPort takes a node by its certificate, and anyone else by a token.
func (s *Server) proveAtPort(in *http.Request, r *request) (err error) {
	if bearer, given := bearerOf(in); given && s.Identity.Authority != nil {
		if r.token, err = s.readToken(bearer); err != nil {
			return err
		}
	}
	var isNode bool
	if r.peer, isNode = pki.PeerOf(*in.TLS); isNode {
		r.voucher, err = readVoucher(in.Header)
		return cmp.Or(s.checkNotRemoved(r.peer), err)
	}
	if r.token == nil {
		return model.Errorf(model.Unauthenticated, "this needs a token, sent to a controller; make one with `xce token create --role client`")
	}
	return nil
}

func readVoucher(header http.Header) (*internode.Voucher, error) {
	text := header.Get(wire.HeaderVoucher)
	if text == "" {
		return nil, nil
	}
	var voucher internode.Voucher
	encoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil || model.Decoding().Unmarshal(encoded, &voucher) != nil || voucher.Name == "" || len(voucher.Name) > maxUserName {
		return nil, invalid("the header %s is malformed", wire.HeaderVoucher)
	}
	return &voucher, nil
}

// Close frees the port, and cuts the API's connections.
func (p *Port) Close() {
	_ = p.listener.Close()
	p.raft.close()
	p.api.close()
	_ = p.http.Close()
}

// queue is a listener for connections that have been accepted already.
type queue struct {
	addr   net.Addr
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

func newQueue(addr net.Addr) *queue {
	q := &queue{addr: addr, conns: make(chan net.Conn)}
	q.closed, q.close = context.WithCancel(context.Background())
	return q
}

func (q *queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed.Done():
		return nil, net.ErrClosed
	}
}

func (q *queue) Addr() net.Addr { return q.addr }

func (q *queue) Close() error {
	q.close()
	return nil
}
