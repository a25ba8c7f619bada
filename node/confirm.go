package node

import (
	"context"
	"sync"

	"github.com/hashicorp/raft"

	"xce/fsm/state"
	"xce/node/transport"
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
// Raft's VerifyLeader is not enough: it counts the answer to a heartbeat that was
// sent before the call, which a leader that was stopped may read much later.
func (l *Leadership) Confirm(ctx context.Context) error {
	if err := l.confirmWithMajority(ctx, transport.Voters(l.node.transport.Servers())); err != nil {
		return unavailable(err)
	}
	return nil
}

// probes tracks heartbeats that are sent on demand. Each caller's request gets a number,
// and a probe counts only for the requests that were made before it was sent.
type probes struct {
	mu       sync.Mutex
	requests uint64
	inFlight map[raft.ServerID]bool   // at most one for each peer, so probes to an unresponsive one do not pile up
	answered map[raft.ServerID]uint64 // the last request that each peer has confirmed
	returned chan struct{}            // closed when a probe returns
}

// confirmWithMajority waits until a majority of the servers have accepted a new heartbeat of this term.
func (l *Leadership) confirmWithMajority(ctx context.Context, servers []raft.Server) error {
	request := l.probes.nextRequest()
	for l.ctx.Err() == nil {
		votes, returned := l.countVotes(servers, request)
		if !l.node.transport.Leads(l.term) {
			return transport.ErrDeposed
		}
		if votes > len(servers)/2 {
			return nil
		}
		select {
		case <-returned:
		case <-l.ctx.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return context.Cause(l.ctx)
}

func (p *probes) nextRequest() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.requests == 0 {
		p.inFlight, p.answered, p.returned = map[raft.ServerID]bool{}, map[raft.ServerID]uint64{}, make(chan struct{})
	}
	p.requests++
	return p.requests
}

// countVotes counts the servers that have confirmed a request, and probes the rest.
func (l *Leadership) countVotes(servers []raft.Server, request uint64) (votes int, returned <-chan struct{}) {
	p := &l.probes
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, server := range servers {
		switch {
		case string(server.ID) == l.node.config.Name || p.answered[server.ID] >= request:
			votes++
		case !p.inFlight[server.ID]:
			p.inFlight[server.ID] = true
			go l.probe(server, p.requests)
		}
	}
	return votes, p.returned
}

func (l *Leadership) probe(server raft.Server, request uint64) {
	accepted := l.node.transport.Heartbeat(server, l.term)
	if !accepted {
		wait.Sleep(l.ctx, retryEvery)
	}
	p := &l.probes
	p.mu.Lock()
	defer p.mu.Unlock()
	if accepted {
		p.answered[server.ID] = request
	}
	delete(p.inFlight, server.ID)
	close(p.returned)
	p.returned = make(chan struct{})
}
