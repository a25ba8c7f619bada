package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/pki"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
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
		ErrorLog:          log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}), // it reports each dropped connection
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
	return p.admitToRaft(conn.(*tls.Conn))
}

// admitToRaft also keeps out a removed controller, which Raft would take for the
// one that has replaced it under the same name. It closes what it refuses.
func (p *Port) admitToRaft(conn *tls.Conn) (net.Conn, error) {
	peer, _ := pki.PeerOf(conn.ConnectionState())
	if conn.ConnectionState().NegotiatedProtocol != raftProtocol || peer.Role != model.RoleController || p.server.Node == nil {
		_ = conn.Close()
		return nil, errors.New("only controllers speak Raft")
	}
	watched := raftConn{conn, p.server.lockout.admit(&pass{
		check: func(*state.State) error { return p.server.checkNotRemoved(peer) },
		cut:   func() { _ = conn.Close() },
	})}
	if err := p.server.checkNotRemoved(peer); err != nil {
		_ = watched.Close()
		return nil, err
	}
	return watched, nil
}

// raftConn is cut if the controller at its far end is removed.
type raftConn struct {
	net.Conn
	release func()
}

func (c raftConn) Close() error {
	c.release()
	return c.Conn.Close()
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
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if !slices.Contains(hello.SupportedProtos, raftProtocol) {
			node.GiveWay()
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
