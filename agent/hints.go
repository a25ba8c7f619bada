package agent

import (
	"context"
	"sync"

	"xce/agent/internode"
	"xce/fsm/model"
	"xce/gossip"
)

// followGossip passes gossip's events to the dispatcher, until gossip closes.
func (m *member) followGossip(ctx context.Context) {
	type eventKey struct {
		name string
		left bool
	}
	var checking sync.Map // so that a flood of events costs at most two concurrent calls for each worker
	for event := range m.gossip.Events() {
		if worker := m.workerToProbe(event); worker != nil {
			key := eventKey{event.Name, event.Left}
			if _, busy := checking.LoadOrStore(key, nil); !busy {
				m.loops.Go(func() {
					defer checking.Delete(key)
					m.confirmGossipEvent(ctx, worker, event)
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

// workerToProbe returns the worker that an event says has left or restarted, which would make the leader stop sending it jobs. It returns
// nil for any other event, or if this node does not lead.
func (m *member) workerToProbe(event gossip.Event) *model.Node {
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

// confirmGossipEvent confirms an event by calling the worker over TLS, before the dispatcher acts on it. Anyone with the gossip
// key can claim anything about any node, and a change of that key makes live nodes seem dead.
func (m *member) confirmGossipEvent(ctx context.Context, worker *model.Node, event gossip.Event) {
	reply, err := m.server.Probe(ctx, worker, internode.Probe{})
	switch {
	case ctx.Err() != nil:
	case err == nil:
		if !event.Left && reply.Incarnation == event.Incarnation {
			m.dispatcher.Hint(event)
		}
	case event.Left:
		m.dispatcher.Hint(event)
	}
}

// answerProbe answers a controller's check that this node is alive.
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

// fetchGossipKey gets the current gossip key from the other controllers while there is no leader. This controller may be needed for a
// quorum, and if its address has changed, only gossip can tell the others where it is. Gossip fails if it has missed a change of key.
func (m *member) fetchGossipKey(ctx context.Context) {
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
		if _, alive := m.gossip.Member(other.Name); alive {
			continue
		}
		if reply, err := m.server.Probe(ctx, other, internode.Probe{}); err == nil && reply.GossipGeneration > m.gossipKey.Load().Generation {
			_ = m.useGossipKey(m.identity.Authority.GossipKey(reply.GossipGeneration)) // cannot fail: the key has the right size
		}
	}
}
