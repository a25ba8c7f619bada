package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/pki"
	"xce/fsm/model"
)

const (
	raftProtocol     = "xce-raft/1"
	handshakeTimeout = 10 * time.Second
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
		IdleTimeout:       5 * time.Minute,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: time.Minute},
		ErrorLog:          log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
}

// Raft yields the connections that controllers make for Raft.
func (p *Port) Raft() net.Listener { return p.raft }

// DialRaft connects to the named controller's Raft.
func (p *Port) DialRaft(ctx context.Context, name, addr string) (net.Conn, error) {
	select {
	case <-p.serving:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	config := p.identity.ClientTLS(pki.Want{Role: model.RoleController, Name: name})
	config.NextProtos = []string{raftProtocol}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	if err := p.checkRaft(conn.(*tls.Conn).ConnectionState()); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// checkRaft also keeps out a removed controller, which Raft would take for the
// one that has replaced it under the same name.
func (p *Port) checkRaft(state tls.ConnectionState) error {
	peer, _ := pki.PeerOf(state)
	if state.NegotiatedProtocol != raftProtocol || peer.Role != model.RoleController || p.server.Node == nil {
		return errors.New("only controllers speak Raft")
	}
	return p.server.checkNotRemoved(peer)
}

// Serve starts answering, in the background.
func (p *Port) Serve(s *Server) {
	p.server, p.http.Handler = s, answering(s.answerRemote)
	close(p.serving)
	go func() { _ = p.http.Serve(p.api) }() // it ends with Close
	go p.accept()
}

func (p *Port) accept() {
	config := p.identity.ServerTLS("h2", "http/1.1", raftProtocol)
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
	err, to := conn.HandshakeContext(ctx), p.api
	if state := conn.ConnectionState(); err == nil && state.NegotiatedProtocol == raftProtocol {
		err, to = p.checkRaft(state), p.raft
	}
	if err != nil {
		p.server.Log.Debug("refused a connection", "from", conn.RemoteAddr(), "error", err)
		_ = conn.Close()
		return
	}
	select {
	case to.conns <- conn:
	case <-to.closed.Done():
		_ = conn.Close()
	}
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
