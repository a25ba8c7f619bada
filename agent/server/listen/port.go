// Package listen has a node's TLS port and its Unix socket. Each authenticates its callers, and passes their requests to package rpc.
package listen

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
	"xce/agent/server/auth"
	"xce/agent/server/codec"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node/dispatch"
)

const (
	handshakeTimeout = 10 * time.Second

	answerToPlainHTTP = "HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n" +
		`{"kind":"invalid","message":"this port of xce takes only TLS; use https, with the certificate from xce cluster ca, or the port of --http for the dashboard"}` + "\n"
)

// Port is a node's one TCP port. ALPN in the TLS handshake says whether a connection is for Raft or for the API.
type Port struct {
	listener  net.Listener
	identity  *pki.Identity
	raft, api *connQueue
	http      *http.Server

	server  *rpc.Server
	serving chan struct{} // closed once server is set
}

// NewPort takes over a listener. It accepts nothing until Serve.
func NewPort(listener net.Listener, identity *pki.Identity, log hclog.Logger) *Port {
	return &Port{
		listener: listener, identity: identity, serving: make(chan struct{}),
		raft: newConnQueue(listener.Addr()), api: newConnQueue(listener.Addr()), http: newHTTPServer(log),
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
func (p *Port) Serve(s *rpc.Server) {
	p.server, p.http.Handler = s, codec.Handler(func(in *http.Request) wire.Answer {
		return s.Receive(in, rpc.Ingress{Authenticate: p.authenticate, NodeRoutes: true})
	})
	close(p.serving)
	go func() { _ = p.http.Serve(p.api) }() // it ends with Close
	go p.accept()
}

func (p *Port) accept() {
	config := p.identity.ServerTLS("h2", "http/1.1", RaftProtocol)
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if !slices.Contains(hello.SupportedProtos, RaftProtocol) {
			dispatch.Yield() // so that a burst of workers' handshakes does not starve Raft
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
			go p.dispatch(tls.Server(conn, config))
		}
	}
}

// dispatch completes the handshake, and hands the connection to Raft or to the API.
func (p *Port) dispatch(conn *tls.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	err, to, accepted := conn.HandshakeContext(ctx), p.api, net.Conn(conn)
	if err == nil && conn.ConnectionState().NegotiatedProtocol == RaftProtocol {
		to = p.raft
		accepted, err = p.admitToRaft(conn)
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
	case to.conns <- accepted:
	case <-to.closed.Done():
		_ = accepted.Close()
	}
}

// authenticate identifies a node by its certificate, and anyone else by a token.
func (p *Port) authenticate(in *http.Request, r *rpc.Request) (err error) {
	s := p.server
	if bearer, given := auth.BearerOf(in); given && s.Identity.Authority != nil {
		if r.Token, err = s.Auth.ReadToken(bearer); err != nil {
			return err
		}
	}
	var isNode bool
	if r.Peer, isNode = pki.PeerOf(*in.TLS); isNode {
		r.Forwarded, err = readForwardedUser(in.Header)
		return cmp.Or(s.CheckNotRemoved(r.Peer), err)
	}
	if r.Token == nil {
		return model.Errorf(model.Unauthenticated, "this needs a token, sent to a controller; make one with `xce token create --role client`")
	}
	return nil
}

func readForwardedUser(header http.Header) (*internode.ForwardedIdentity, error) {
	text := header.Get(wire.HeaderForwardedUser)
	if text == "" {
		return nil, nil
	}
	var user internode.ForwardedIdentity
	encoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil || model.Decoding().Unmarshal(encoded, &user) != nil || user.Name == "" || len(user.Name) > auth.MaxUserName {
		return nil, validate.Errorf("the header %s is malformed", wire.HeaderForwardedUser)
	}
	return &user, nil
}

// Close frees the port, and closes the API's connections.
func (p *Port) Close() {
	_ = p.listener.Close()
	p.raft.close()
	p.api.close()
	_ = p.http.Close()
}

// connQueue is a listener for connections that have been accepted already.
type connQueue struct {
	addr   net.Addr
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

func newConnQueue(addr net.Addr) *connQueue {
	q := &connQueue{addr: addr, conns: make(chan net.Conn)}
	q.closed, q.close = context.WithCancel(context.Background())
	return q
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed.Done():
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Addr() net.Addr { return q.addr }

func (q *connQueue) Close() error {
	q.close()
	return nil
}
