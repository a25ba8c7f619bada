package transport

import (
	"context"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"xce/node/store"
)

// streams is the raft.StreamLayer. Its connections close when ctx ends, so that
// a silent peer cannot hold up a shutdown.
type streams struct {
	ctx    context.Context
	config Config
}

func (s streams) Accept() (net.Conn, error) { return s.closeOnStop(s.config.Listener.Accept()) }
func (s streams) Close() error              { return s.config.Listener.Close() }
func (s streams) Addr() net.Addr {
	return localAddress(store.JoinAddress(s.config.Name, s.config.Addr))
}

// Dial first tries the address from gossip, which is only a hint, and then the one in Raft's configuration.
func (s streams) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	name, configured := store.SplitAddress(address)
	if s.config.Resolve != nil {
		if resolved, ok := s.config.Resolve(name); ok && resolved != configured {
			if conn, err := s.dial(name, resolved); err == nil {
				return conn, nil
			}
		}
	}
	return s.dial(name, configured)
}

func (s streams) dial(name, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
	defer cancel()
	return s.closeOnStop(s.config.Dial(ctx, name, addr))
}

func (s streams) closeOnStop(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return stoppableConn{conn, context.AfterFunc(s.ctx, func() { _ = conn.Close() })}, nil
}

type stoppableConn struct {
	net.Conn
	release func() bool
}

func (c stoppableConn) Close() error {
	c.release()
	return c.Conn.Close()
}

type localAddress string

func (localAddress) Network() string  { return "raft" }
func (a localAddress) String() string { return string(a) }
