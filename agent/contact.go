package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"xce/agent/api"
	"xce/fsm"
	"xce/fsm/model"
)

const (
	announceEvery = 15 * time.Second // on average, once settled
	callLimit     = 15 * time.Second
	firstPause    = 5 * time.Millisecond
	longestPause  = 500 * time.Millisecond
	worryAfter    = 5 * time.Second // a failover is over before anything is logged
)

// announce keeps the leader's knowledge of this node current, and this node's
// knowledge of the controllers. It is also how a removed node finds out.
func (m *member) announce(ctx context.Context) {
	pause, began, worried := firstPause, time.Now(), false
	for ctx.Err() == nil {
		settled, err := m.announceOnce(ctx)
		if kind := model.KindOf(err); kind == model.Removed || kind == model.Conflict {
			m.end(err)
			return
		}
		wait := pause
		switch pause = min(2*pause, longestPause); {
		case settled && err == nil:
			if worried {
				m.log.Info("found the leader")
			}
			wait, pause, worried = announceEvery, firstPause, false
		case err != nil && !worried && m.announced.Err() == nil && time.Since(began) > worryAfter:
			m.log.Warn("cannot find the leader; will keep trying", "error", err)
			worried = true
		}
		select {
		case <-time.After(wait/2 + rand.N(wait)):
		case <-m.recheck:
		case <-ctx.Done():
		}
	}
}

func (m *member) announceOnce(ctx context.Context) (settled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	news := api.Announcement{Addr: m.place.advertise.String(), Format: fsm.Format, Version: api.Version(), Worker: m.isWorker}
	if controller := m.node.Load(); controller != nil {
		news.Applied = controller.FSM().View().Index
	}
	standing, err := m.server.Announce(ctx, news)
	if err != nil {
		return false, err
	}
	m.remember(standing.Controllers)
	if m.announced.reach(); standing.Settled {
		m.settled.reach()
	}
	return standing.Settled, nil
}

func (m *member) askAgain() {
	select {
	case m.recheck <- struct{}{}:
	default:
	}
}

// followGossip runs until gossip closes.
func (m *member) followGossip() {
	for event := range m.gossip.Events() {
		if m.dispatcher != nil {
			m.dispatcher.Hint(event)
		}
		if event.Role == model.RoleController && !event.Left {
			m.remember(m.dir.read().Controllers)
			if m.announced.Err() == nil {
				m.askAgain()
			}
		}
	}
}

// remember stores where the controllers are. Gossip only adds to the list, so a
// false rumour cannot make a node forget the way home.
func (m *member) remember(known []api.Contact) {
	known = slices.Clone(known)
	for _, heard := range m.gossip.Controllers() {
		known = append(known, api.Contact{Name: heard.Name, Addr: heard.Addr})
	}
	slices.SortFunc(known, func(a, b api.Contact) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Addr, b.Addr)) })
	if known = slices.Compact(known); slices.Equal(known, m.dir.read().Controllers) {
		return
	}
	if err := m.dir.update(func(r *record) { r.Controllers = known }); err != nil {
		m.log.Warn("cannot store the controllers' addresses", "error", err)
	}
}

func (r record) otherControllers() (addrs []string) {
	for _, contact := range r.Controllers {
		if contact.Name != r.Name {
			addrs = append(addrs, contact.Addr)
		}
	}
	return addrs
}

// controllers lists where the leader may be, the likeliest first.
func (m *member) controllers() (addrs []string) {
	for _, heard := range m.gossip.Controllers() {
		addrs = append(addrs, heard.Addr)
	}
	return append(addrs, m.known(model.RoleController)...)
}

// seeds makes a controller seek out workers too, who would not find it if it has moved.
func (m *member) seeds() []string {
	addrs := m.known(model.RoleController, model.RoleWorker)
	for i, addr := range addrs {
		addrs[i] = gossipAddress(addr)
	}
	return addrs
}

// known lists the remembered controllers, and the state's other nodes in some roles.
func (m *member) known(roles ...model.Role) []string {
	addrs := m.dir.read().otherControllers()
	if controller := m.node.Load(); controller != nil {
		for other := range controller.FSM().View().Nodes() {
			if other.Name != m.identity.Name && slices.Contains(roles, other.Role) {
				addrs = append(addrs, other.Addr)
			}
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

// resolve lets controllers that have moved find each other before they have a quorum.
func (m *member) resolve(name string) (string, bool) {
	heard, alive := m.gossip.Member(name)
	return heard.Addr, alive && heard.Role == model.RoleController
}
