package cluster

import (
	"context"
	"sync"
	"time"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/health"
	"xce/agent/server/rpc"
	"xce/fsm/model"
	"xce/node"
)

// The gossip key is derived from the CA's key and the number of nodes that have been removed. So it is never in the
// log, and each removal changes it. A member gets the key in the reply to its announcement; after a change, the leader
// only asks members to announce themselves early.

const (
	probesAtOnce = 64
	// rekeyEvery is the pause between calls to members that have not fetched the key.
	rekeyEvery = 30 * time.Second
)

// keyGenerations maps each node's id to the generation of the key that this controller last gave it.
type keyGenerations struct{ sync.Map }

func (k *keyGenerations) lacks(id string, generation uint64) bool {
	given, _ := k.Load(id)
	return generation > 0 && given != any(generation)
}

func (s *Manager) distributeGossipKeys(ctx context.Context, changed <-chan struct{}) {
	for {
		select {
		case <-changed:
		case <-time.After(rekeyEvery):
		case <-ctx.Done():
			return
		}
		if leadership := s.Leadership(); leadership != nil {
			s.announceNewKey(ctx, leadership)
		}
	}
}

// announceNewKey asks each member that lacks the current key to announce itself. The request lists the controllers,
// since a member with an old key cannot learn their addresses from gossip.
func (s *Manager) announceNewKey(ctx context.Context, leadership *node.Leadership) {
	view, semaphore := leadership.View(), make(chan struct{}, probesAtOnce)
	var calls sync.WaitGroup
	defer calls.Wait()
	for _, absent := range []bool{false, true} { // absent members last, since calls to them are slow to fail
		for member := range view.Nodes() {
			if health.IsAbsent(view, member) != absent || !s.keyGenerations.lacks(member.ID, view.Removals) {
				continue
			}
			if ctx.Err() != nil || leadership.View().Removals != view.Removals {
				return // the key has changed again, so a new round is due
			}
			semaphore <- struct{}{}
			calls.Go(func() {
				s.requestAnnouncement(ctx, leadership, member)
				<-semaphore
			})
		}
	}
}

// requestAnnouncement asks a node to announce itself now. If the call fails, the node does so soon anyway.
func (s *Manager) requestAnnouncement(ctx context.Context, leadership *node.Leadership, member *model.Node) {
	_, _ = s.Probe(ctx, member, internode.Probe{Controllers: contacts(leadership.Voters())})
}

// HandleRenew is the leader's side of Renew.
func (s *Manager) HandleRenew(ctx context.Context, c *rpc.Call, request []byte) ([]byte, error) {
	applicant, err := pki.ParseRequest(request)
	if err != nil {
		return nil, err
	}
	view, err := c.Read(ctx) // a deposed leader may not know of a removal
	if err == nil {
		err = auth.CheckMember(view, c.Peer)
	}
	if err != nil {
		return nil, err
	}
	return s.Identity.Authority.Certify(applicant, c.Peer)
}
