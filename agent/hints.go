package agent

import (
	"context"
	"sync"

	"xce/agent/internode"
	"xce/fsm/model"
	"xce/gossip"
)

// followGossip runs until gossip closes.
func (m *member) followGossip(ctx context.Context) {
	type hint struct {
		of   string
		left bool
	}
	var checking sync.Map // so that a flood of hints costs two calls for each worker at a time
	for event := range m.gossip.Events() {
		if worker := m.wouldPause(event); worker != nil {
			key := hint{event.Name, event.Left}
			if _, busy := checking.LoadOrStore(key, nil); !busy {
				m.loops.Go(func() {
					defer checking.Delete(key)
					m.checkHint(ctx, worker, event)
				})
			}
		} else if m.dispatcher != nil {
			m.dispatcher.Hint(event)
		}
		if event.Role == model.RoleController && !event.Left {
			m.storeControllers(m.dir.Read().Controllers)
			if m.announced.Err() == nil {
				m.announceNow()
			}
		}
	}
}

// wouldPause returns the worker on which a hint would pause placement, if this node leads.
func (m *member) wouldPause(event gossip.Event) *model.Node {
	controller := m.node.Load()
	if controller == nil || controller.Leadership() == nil {
		return nil
	}
	view := controller.FSM().View()
	if host := view.Host(event.Name); host != nil && (event.Left || event.Incarnation > host.Incarnation) {
		return view.Node(event.Name)
	}
	return nil
}

// checkHint asks the worker itself, over TLS. Whoever holds the gossip key can
// say anything of anyone, and a change of that key makes live nodes seem dead.
func (m *member) checkHint(ctx context.Context, worker *model.Node, event gossip.Event) {
	pulse, err := m.server.Probe(ctx, worker, internode.Probe{})
	switch {
	case ctx.Err() != nil:
	case err == nil:
		if !event.Left && pulse.Incarnation == event.Incarnation {
			m.dispatcher.Hint(event)
		}
	case event.Left:
		m.dispatcher.Hint(event)
	}
}

// answerProbe tells a controller that this node is there.
func (m *member) answerProbe(ctx context.Context, probe internode.Probe) (internode.ProbeReply, error) {
	if ctx.Err() != nil {
		return internode.ProbeReply{}, model.Errorf(model.Unavailable, "%s is stopping", m.identity.Name)
	}
	if len(probe.Controllers) > 0 {
		m.storeControllers(probe.Controllers)
		m.announceNow()
	}
	return internode.ProbeReply{
		Addr: m.addrs.advertise.String(), Incarnation: m.dir.Read().Incarnation, GossipGeneration: m.gossipKey.Load().Generation,
	}, nil
}

// catchUpWithoutLeader takes a later gossip key from the other controllers. One
// that has moved while the key changed may be needed for a quorum, and only
// gossip can tell them where it is.
func (m *member) catchUpWithoutLeader(ctx context.Context) {
	controller := m.node.Load()
	if controller == nil || controller.LeaderAddr() != "" {
		return
	}
	m.announcing.Lock()
	defer m.announcing.Unlock()
	for other := range controller.FSM().View().Nodes() {
		if other.Role != model.RoleController || other.ID == m.identity.ID {
			continue
		}
		if _, heard := m.gossip.Member(other.Name); heard {
			continue
		}
		if pulse, err := m.server.Probe(ctx, other, internode.Probe{}); err == nil && pulse.GossipGeneration > m.gossipKey.Load().Generation {
			_ = m.useGossipKey(m.identity.Authority.GossipKey(pulse.GossipGeneration)) // its size is right
		}
	}
}
