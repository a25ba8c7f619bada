package agent

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"xce/agent/datadir"
	"xce/agent/internode"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
)

const (
	announceEvery = 15 * time.Second // on average, once settled
	callTimeout   = 15 * time.Second
	firstPause    = 5 * time.Millisecond
	longestPause  = 500 * time.Millisecond
	warnAfter     = 5 * time.Second // a failover is over before anything is logged

	// How long a running node waits for its disk. Gossip's events are held up during the first.
	contactsWriteTimeout    = time.Second
	credentialsWriteTimeout = 10 * time.Second
)

// announce keeps the leader's knowledge of this node current, and this node's
// keys and its knowledge of the controllers. It is also how a removed node finds out.
func (m *member) announce(ctx context.Context) {
	pause, heard, warned := firstPause, time.Now(), false
	for ctx.Err() == nil {
		reply, err := m.announceOnce(ctx)
		kind := model.KindOf(err)
		if kind == model.Removed || kind == model.Conflict {
			m.end(err)
			return
		}
		if err == nil {
			heard = time.Now()
		} else if time.Since(heard) > warnAfter {
			m.catchUpWithoutLeader(ctx)
		}
		wait := pause
		switch pause = min(2*pause, longestPause); {
		case reply.Settled && err == nil:
			if warned {
				m.log.Info("found the leader")
			}
			wait, pause, warned = min(announceEvery, max(reply.RenewIn, longestPause)), firstPause, false
		case err != nil && kind != model.Unavailable && ctx.Err() == nil:
			m.log.Error("cannot announce this node, or renew its certificate; will keep trying", "error", err)
			wait = announceEvery
		case err != nil && !warned && m.announced.Err() == nil && time.Since(heard) > warnAfter:
			m.log.Warn("cannot find the leader; will keep trying", "error", err)
			warned = true
		}
		select {
		case <-time.After(wait/2 + rand.N(wait)):
		case <-m.reannounce:
		case <-ctx.Done():
		}
	}
}

// announceOnce may return a reply together with an error, if a renewal has failed.
func (m *member) announceOnce(ctx context.Context) (internode.AnnounceReply, error) {
	m.announcing.Lock()
	defer m.announcing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	controller := m.node.Load()
	var renewErr error
	if controller != nil {
		renewErr = m.certifySelf()
	}
	reply, err := m.tellLeader(ctx)
	if err == nil && controller == nil && reply.RenewIn == 0 {
		if renewErr = m.renew(func(request []byte) ([]byte, error) { return m.server.Renew(ctx, request) }); renewErr == nil {
			reply, err = m.tellLeader(ctx) // which makes the old certificate one that cannot be renewed
		}
	}
	if err != nil {
		return reply, err
	}
	m.announced.set() // the worker waits for this, and must not for the disk
	if m.storeControllers(reply.Controllers); reply.Settled {
		m.settled.set()
	}
	return reply, cmp.Or(m.useGossipKey(reply.GossipKey), renewErr)
}

func (m *member) tellLeader(ctx context.Context) (internode.AnnounceReply, error) {
	announcement := internode.Announcement{Addr: m.addrs.advertise.String(), Format: fsm.Format, Version: wire.Version(), Worker: m.isWorker}
	if controller := m.node.Load(); controller != nil {
		announcement.Applied = controller.FSM().View().Index
	}
	return m.server.Announce(ctx, announcement)
}

func (m *member) announceNow() {
	select {
	case m.reannounce <- struct{}{}:
	default:
	}
}

// storeControllers stores where the controllers are. Gossip only adds to the list, so a
// false hint cannot make a node forget a controller.
func (m *member) storeControllers(known []internode.Contact) {
	known = slices.Clone(known)
	for _, heard := range m.gossip.Controllers() {
		known = append(known, internode.Contact{Name: heard.Name, Addr: heard.Addr})
	}
	slices.SortFunc(known, func(a, b internode.Contact) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Addr, b.Addr))
	})
	if known = slices.Compact(known); slices.Equal(known, m.dir.Read().Controllers) {
		return
	}
	if err := m.dir.TryUpdate(contactsWriteTimeout, func(r *datadir.Record) { r.Controllers = known }); err != nil {
		m.log.Warn("cannot store the controllers' addresses", "error", err)
	}
}

// controllers lists where the leader may be, the likeliest first.
func (m *member) controllers() (addrs []string) {
	for _, heard := range m.gossip.Controllers() {
		addrs = append(addrs, heard.Addr)
	}
	return append(addrs, m.knownAddrs(model.RoleController)...)
}

// seeds makes a controller seek out workers too, who would not find it if it has moved.
func (m *member) seeds() []string {
	addrs := m.knownAddrs(model.RoleController, model.RoleWorker)
	for i, addr := range addrs {
		addrs[i] = gossipAddress(addr)
	}
	return addrs
}

// knownAddrs lists the remembered controllers, and the state's other nodes in some roles.
func (m *member) knownAddrs(roles ...model.Role) []string {
	addrs := m.dir.Read().OtherControllers()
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
