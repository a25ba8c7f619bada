// Package forward sends requests to other nodes, and finds the leader for those that need it.
package forward

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"xce/agent/pki"
	"xce/agent/server/codec"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node"
	"xce/node/wait"
)

// leaderCheckEvery is how often a forwarded call asks Raft whether the leader has changed.
const leaderCheckEvery = 50 * time.Millisecond

// Forwarder takes one node's requests to the leader.
type Forwarder struct {
	Pool  *Pool
	Addr  string     // this node's own address
	Node  *node.Node // nil unless this is a controller
	Cache LeaderCache

	// Controllers lists the addresses at which to look for the leader.
	Controllers func() []string
}

// Send tries each address where the leader may be, once. Retrying is left to the caller, who knows how long it can
// wait. With skipSearch it tries only the last known leader, and any address that a redirect names.
func (f *Forwarder) Send(ctx context.Context, message wire.Message, skipSearch bool) wire.Answer {
	var mayHaveActed bool // a leader may have received the request
	var failure string
	controllerUp := f.Node != nil // a controller is known to be up, though it does not lead
	tried := map[string]bool{"": true, f.Addr: true}

	addrs := []string{f.RaftLeader(), f.Cache.last()}
	for searched := skipSearch; ctx.Err() == nil; {
		if len(addrs) == 0 && !searched {
			addrs, searched = f.Cache.order(f.Controllers()), true
		}
		if len(addrs) == 0 {
			break
		}
		addr := addrs[0]
		if addrs = addrs[1:]; tried[addr] {
			continue
		}
		tried[addr] = true

		raftLeader := f.RaftLeader()
		if raftLeader != "" && raftLeader != addr { // prefer the leader that Raft knows: addr may be a former leader that is frozen
			addrs = append(addrs, raftLeader)
			continue
		}
		answer, sent, err := f.send(ctx, addr, raftLeader, message)
		switch {
		case err != nil:
			mayHaveActed = mayHaveActed || sent
			f.Cache.Failed(addr)
			failure = fmt.Sprintf(" (%s: %s)", addr, wire.Cause(err))
			if f.RaftLeader() != raftLeader {
				addrs, searched = nil, true // start afresh with what Raft now knows
			}
		case answer.Status == http.StatusMisdirectedRequest:
			controllerUp = true
			addrs = slices.Insert(addrs, 0, answer.Header.Get(wire.HeaderLeader))
		default:
			f.Cache.found(addr)
			if mayHaveActed {
				answer.Header.Del(wire.HeaderNoEffect)
			}
			return answer
		}
	}
	err := model.Errorf(model.Unavailable, "no controller answers%s", failure)
	if controllerUp {
		err = model.Errorf(model.Unavailable, "there is no leader; most of the controllers must be running%s", failure)
	}
	if mayHaveActed {
		return codec.Respond(message, nil, err)
	}
	return codec.Reject(message, err)
}

// send sends a message to one address. It gives up as soon as Raft names another leader, which is well before an HTTP/2
// ping would time out.
func (f *Forwarder) send(ctx context.Context, addr, raftLeader string, message wire.Message) (wire.Answer, bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if f.Node != nil {
		go func() {
			defer cancel()
			for wait.Sleep(ctx, leaderCheckEvery) {
				if current := f.RaftLeader(); current != raftLeader && current != addr {
					return
				}
			}
		}()
	}
	return f.Pool.To(addr, pki.Want{Role: model.RoleController}).Send(ctx, message)
}

// RaftLeader returns the leader's address as this node's Raft knows it, or "".
func (f *Forwarder) RaftLeader() string {
	if f.Node == nil {
		return ""
	}
	return f.Node.LeaderAddr()
}

// LeaderCache remembers the last address at which a leader answered, and when each address last failed.
type LeaderCache struct {
	mu       sync.Mutex
	leader   string
	failures map[string]time.Time
}

func (c *LeaderCache) last() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leader
}

func (c *LeaderCache) found(addr string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leader = addr
	delete(c.failures, addr)
}

// Failed records that an address did not answer.
func (c *LeaderCache) Failed(addr string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leader == addr {
		c.leader = ""
	}
	if c.failures == nil {
		c.failures = map[string]time.Time{}
	}
	c.failures[addr] = time.Now()
}

// order sorts addresses with the most recent failure last, because an unresponsive address is slow to try.
func (c *LeaderCache) order(addrs []string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(addrs), func(a, b string) int { return c.failures[a].Compare(c.failures[b]) })
}
