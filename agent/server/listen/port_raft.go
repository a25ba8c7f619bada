package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"xce/agent/pki"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/wait"
)

// RaftProtocol is Raft's name in the TLS handshake (ALPN).
const RaftProtocol = "xce-raft/1"

// Raft returns a listener for the Raft connections of other controllers.
func (p *Port) Raft() net.Listener { return p.raft }

// DialRaft connects to the named controller's Raft.
func (p *Port) DialRaft(ctx context.Context, name, addr string) (net.Conn, error) {
	if !wait.Receive(ctx, p.serving) {
		return nil, ctx.Err()
	}
	config := p.identity.ClientTLS(pki.Want{Role: model.RoleController, Name: name})
	config.NextProtos = []string{RaftProtocol}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return p.admitToRaft(conn.(*tls.Conn))
}

// admitToRaft checks that the peer is a controller and has not been removed, and closes the connection if not. Raft
// would mistake a removed controller for a new one with the same name.
func (p *Port) admitToRaft(conn *tls.Conn) (net.Conn, error) {
	peer, _ := pki.PeerOf(conn.ConnectionState())
	if conn.ConnectionState().NegotiatedProtocol != RaftProtocol || peer.Role != model.RoleController || p.server.Node == nil {
		_ = conn.Close()
		return nil, errors.New("only controllers speak Raft")
	}
	watched := raftConn{conn, p.server.Revoker.Watch(func(*state.State) error { return p.server.CheckNotRemoved(peer) }, func() { _ = conn.Close() })}
	if err := p.server.CheckNotRemoved(peer); err != nil {
		_ = watched.Close()
		return nil, err
	}
	return watched, nil
}

// raftConn is a connection that is closed if the controller at its other end is removed.
type raftConn struct {
	net.Conn
	release func()
}

func (c raftConn) Close() error {
	c.release()
	return c.Conn.Close()
}
