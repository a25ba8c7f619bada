package listen

import (
	"net"
	"net/http"
	"sync"
)

// maxConnsPerUser keeps one user from using up the agent's file descriptors.
const maxConnsPerUser = 8192

// connCounter closes each new connection to the socket that would put its user over the limit.
type connCounter struct {
	limit int

	mu     sync.Mutex
	owners map[net.Conn]uint32
	open   map[uint32]int
}

func newConnCounter(limit int) *connCounter {
	return &connCounter{limit: limit, owners: map[net.Conn]uint32{}, open: map[uint32]int{}}
}

// track is an http.Server's ConnState.
func (c *connCounter) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		user, _ := peerCredentials(conn.(*net.UnixConn)) // if this fails, the connection's requests fail to authenticate too
		c.owners[conn] = user.UID
		if c.open[user.UID]++; c.open[user.UID] > c.limit {
			_ = conn.Close()
		}
	case http.StateClosed:
		uid := c.owners[conn]
		delete(c.owners, conn)
		if c.open[uid]--; c.open[uid] == 0 {
			delete(c.open, uid)
		}
	default:
	}
}
