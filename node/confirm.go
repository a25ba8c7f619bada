package node

import (
	"context"

	"github.com/hashicorp/raft"

	"xce/fsm/state"
	"xce/node/leader"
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
// sent before the call, which a leader whose process was paused may read much later.
func (l *Leadership) Confirm(ctx context.Context) error {
	if err := l.confirmWithMajority(ctx, transport.Voters(l.node.transport.Servers())); err != nil {
		return leader.Unavailable(err)
	}
	return nil
}

// confirmWithMajority waits until a majority of the servers have accepted a new heartbeat of this term.
func (l *Leadership) confirmWithMajority(ctx context.Context, servers []raft.Server) error {
	names := make([]string, len(servers))
	for i, server := range servers {
		names[i] = string(server.ID)
	}
	confirmed := make(chan struct{})
	l.quorum.Lock()
	request, probes := l.quorum.value.Request(l.Uptime(), names, func() { close(confirmed) })
	l.quorum.Unlock()
	l.sendProbes(probes)
	select {
	case <-confirmed:
	case <-l.ctx.Done():
	case <-ctx.Done():
		l.quorum.use(func(quorum *leader.Quorum) { quorum.Cancel(request) })
		return context.Cause(ctx)
	}
	if l.ctx.Err() == nil && !l.node.transport.Leads(l.term) {
		return transport.ErrDeposed
	}
	return context.Cause(l.ctx)
}

func (l *Leadership) sendProbes(probes []leader.Probe) {
	for _, probe := range probes {
		go func() {
			if l.ctx.Err() != nil || probe.Delay > 0 && !wait.Sleep(l.ctx, probe.Delay) {
				return
			}
			server, known := transport.FindServer(l.node.transport.Servers(), probe.Peer)
			accepted := known && l.node.transport.Heartbeat(server, l.term)
			l.quorum.use(func(quorum *leader.Quorum) { l.sendProbes(quorum.Returned(l.Uptime(), probe, accepted)) })
		}()
	}
}
