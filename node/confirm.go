package node

import (
	"context"
	"sync"

	"github.com/hashicorp/raft"

	"xce/fsm/state"
	"xce/node/wait"
)

// Read returns a view that holds every change acknowledged before the call.
func (l *Leadership) Read(ctx context.Context) (*state.State, error) {
	if err := l.Confirm(ctx); err != nil {
		return nil, err
	}
	return l.View(), nil
}

// Confirm proves that no other leader had been elected when it was called. It
// writes nothing, and concurrent callers share its messages.
//
// Raft's VerifyLeader will not do: it counts the answer to a heartbeat that was
// sent before the call, which a leader that was stopped may read much later.
func (l *Leadership) Confirm(ctx context.Context) error {
	if err := l.hearFromMajority(ctx, votersOf(l.node.transport.servers())); err != nil {
		return unavailable(err)
	}
	return nil
}

// probes tracks heartbeats that are sent on demand. Each caller takes a ticket,
// and a probe speaks only for the tickets that were taken before it left.
type probes struct {
	mu       sync.Mutex
	tickets  uint64
	flying   map[raft.ServerID]bool   // at most one each, so a silent peer piles up none
	answered map[raft.ServerID]uint64 // the last ticket that it has vouched for
	landed   chan struct{}            // closed when a probe returns
}

// hearFromMajority waits until most of the servers have accepted this term afresh.
func (l *Leadership) hearFromMajority(ctx context.Context, servers []raft.Server) error {
	ticket := l.probes.takeTicket()
	for l.ctx.Err() == nil {
		votes, landed := l.count(servers, ticket)
		if !l.node.transport.leads(l.term) {
			return errDeposed
		}
		if votes > len(servers)/2 {
			return nil
		}
		select {
		case <-landed:
		case <-l.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return context.Cause(l.ctx)
}

func (p *probes) takeTicket() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tickets == 0 {
		p.flying, p.answered, p.landed = map[raft.ServerID]bool{}, map[raft.ServerID]uint64{}, make(chan struct{})
	}
	p.tickets++
	return p.tickets
}

// count counts the servers that have vouched for a ticket, and probes the rest.
func (l *Leadership) count(servers []raft.Server, ticket uint64) (votes int, landed <-chan struct{}) {
	p := &l.probes
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, server := range servers {
		switch {
		case string(server.ID) == l.node.config.Name || p.answered[server.ID] >= ticket:
			votes++
		case !p.flying[server.ID]:
			p.flying[server.ID] = true
			go l.probe(server, p.tickets)
		}
	}
	return votes, p.landed
}

func (l *Leadership) probe(server raft.Server, ticket uint64) {
	accepted := l.node.transport.heartbeat(server, l.term)
	if !accepted {
		wait.Sleep(l.ctx, retryEvery)
	}
	p := &l.probes
	p.mu.Lock()
	defer p.mu.Unlock()
	if accepted {
		p.answered[server.ID] = ticket
	}
	delete(p.flying, server.ID)
	close(p.landed)
	p.landed = make(chan struct{})
}
