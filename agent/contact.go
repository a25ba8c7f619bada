package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"xce/agent/internode"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
)

const (
	announceEvery = 15 * time.Second // on average, once settled
	callLimit     = 15 * time.Second
	firstPause    = 5 * time.Millisecond
	longestPause  = 500 * time.Millisecond
	worryAfter    = 5 * time.Second // a failover is over before anything is logged

	// How long a running node waits for its disk. Gossip's news waits meanwhile for the first.
	contactsWriteLimit    = time.Second
	credentialsWriteLimit = 10 * time.Second
)

// announce keeps the leader's knowledge of this node current, and this node's
// keys and its knowledge of the controllers. It is also how a removed node finds out.
func (m *member) announce(ctx context.Context) {
	pause, heard, worried := firstPause, time.Now(), false
	for ctx.Err() == nil {
		standing, err := m.announceOnce(ctx)
		kind := model.KindOf(err)
		if kind == model.Removed || kind == model.Conflict {
			m.end(err)
			return
		}
		if err == nil {
			heard = time.Now()
		} else if time.Since(heard) > worryAfter {
			m.catchUpWithoutLeader(ctx)
		}
		wait := pause
		switch pause = min(2*pause, longestPause); {
		case standing.Settled && err == nil:
			if worried {
				m.log.Info("found the leader")
			}
			wait, pause, worried = min(announceEvery, max(standing.RenewIn, longestPause)), firstPause, false
		case err != nil && kind != model.Unavailable && ctx.Err() == nil:
			m.log.Error("cannot announce this node, or renew its certificate; will keep trying", "error", err)
			wait = announceEvery
		case err != nil && !worried && m.announced.Err() == nil && time.Since(heard) > worryAfter:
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

// announceOnce may return a standing with an error, if a renewal has failed.
func (m *member) announceOnce(ctx context.Context) (internode.Standing, error) {
	m.announcing.Lock()
	defer m.announcing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()

	controller := m.node.Load()
	var unrenewed error
	if controller != nil {
		unrenewed = m.certifySelf()
	}
	standing, err := m.tellLeader(ctx)
	if err == nil && controller == nil && standing.RenewIn == 0 {
		if unrenewed = m.renew(func(request []byte) ([]byte, error) { return m.server.Renew(ctx, request) }); unrenewed == nil {
			standing, err = m.tellLeader(ctx) // which makes the old certificate one that cannot be renewed
		}
	}
	if err != nil {
		return standing, err
	}
	m.announced.reach() // the worker waits for this, and must not for the disk
	if m.remember(standing.Controllers); standing.Settled {
		m.settled.reach()
	}
	return standing, cmp.Or(m.useGossipKey(standing.GossipKey), unrenewed)
}

func (m *member) tellLeader(ctx context.Context) (internode.Standing, error) {
	news := internode.Announcement{Addr: m.place.advertise.String(), Format: fsm.Format, Version: wire.Version(), Worker: m.isWorker}
	if controller := m.node.Load(); controller != nil {
		news.Applied = controller.FSM().View().Index
	}
	return m.server.Announce(ctx, news)
}

func (m *member) askAgain() {
	select {
	case m.recheck <- struct{}{}:
	default:
	}
}

// remember stores where the controllers are. Gossip only adds to the list, so a
// false rumour cannot make a node forget the way home.
func (m *member) remember(known []internode.Contact) {
	known = slices.Clone(known)
	for _, heard := range m.gossip.Controllers() {
		known = append(known, internode.Contact{Name: heard.Name, Addr: heard.Addr})
	}
	slices.SortFunc(known, func(a, b internode.Contact) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Addr, b.Addr))
	})
	if known = slices.Compact(known); slices.Equal(known, m.dir.read().Controllers) {
		return
	}
	if err := m.dir.tryUpdate(contactsWriteLimit, func(r *record) { r.Controllers = known }); err != nil {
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
