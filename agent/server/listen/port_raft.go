package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"xce/agent/pki"
	"xce/fsm/model"
	"xce/fsm/state"
)

// RaftProtocol is Raft's name in the TLS handshake (ALPN).
const RaftProtocol = "xce-raft/1"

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
	config.NextProtos = []string{RaftProtocol}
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

// raftConn is cut if the controller at its far end is removed.
type raftConn struct {
	net.Conn
	release func()
}

func (c raftConn) Close() error {
	c.release()
	return c.Conn.Close()
}
