// Package cluster handles the routes that administer a cluster: members and their keys, tokens,
// the audit trail, backups and recordings.
package cluster

import (
	"context"
	"sync"

	"github.com/hashicorp/go-hclog"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node/wait"
)

// Manager holds what the handlers keep in memory. A new leader needs none of it.
type Manager struct {
	*rpc.Server
	backups        backups
	keyGenerations keyGenerations
	membersLock    chan struct{} // held while the list of nodes is checked and changed
}

// New returns the manager of one node.
func New(server *rpc.Server) *Manager {
	return &Manager{Server: server, membersLock: make(chan struct{}, 1)}
}

// WatchState watches a controller's state until ctx ends. It disconnects removed nodes and revoked credentials. On the
// leader it also writes the audit trail to the agent's log, and distributes each new gossip key.
func (s *Manager) WatchState(ctx context.Context) {
	rekey := make(chan struct{}, 1)
	var distributing sync.WaitGroup
	distributing.Go(func() { s.distributeGossipKeys(ctx, rekey) })
	defer distributing.Wait()

	for last := s.Node.FSM().View().Header; ; {
		changed, view := s.Node.FSM().Changed(), s.Node.FSM().View()
		if view.Removals != last.Removals || view.Revocations != last.Revocations {
			s.Revoker.Recheck(view)
		}
		if view.Removals != last.Removals {
			wait.Notify(rekey)
		}
		if view.LastAudit != last.LastAudit && s.Leadership() != nil {
			for entry := range view.Audit(last.LastAudit + 1) {
				s.Log.Info("audit", "number", entry.Number, "action", entry.Action, "user", hclog.Quote(entry.User),
					"node", entry.Via, "token", entry.Token, "detail", hclog.Quote(entry.Detail))
			}
		}
		last = view.Header
		if !wait.Receive(ctx, changed) {
			return
		}
	}
}

// Probe calls a member directly from a controller, without retrying.
func (s *Manager) Probe(ctx context.Context, member *model.Node, probe internode.Probe) (internode.ProbeReply, error) {
	ctx, cancel := context.WithTimeout(ctx, wire.PeerTimeout)
	defer cancel()
	return rpc.CallMember(ctx, s.Server, member, internode.NodeProbe, probe)
}

// AnswerProbe is a member's side of Probe.
func (s *Manager) AnswerProbe(_ context.Context, probe internode.Probe) (internode.ProbeReply, error) {
	return s.OnProbe(probe)
}

// Announce sends the leader this node's address and version, as a heartbeat, without retrying.
func (s *Manager) Announce(ctx context.Context, announcement internode.Announcement) (internode.AnnounceReply, error) {
	return rpc.CallLeader(ctx, s.Server, internode.NodeAnnounce, announcement)
}

// Leave asks the leader to remove this node, without retrying.
func (s *Manager) Leave(ctx context.Context, request api.LeaveRequest) error {
	_, err := rpc.CallLeader(ctx, s.Server, internode.NodeLeave, request)
	return err
}

// Renew asks the leader to certify a new key for this node, without retrying.
func (s *Manager) Renew(ctx context.Context, request []byte) ([]byte, error) {
	return rpc.CallLeader(ctx, s.Server, internode.NodeRenew, request)
}
