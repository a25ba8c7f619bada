package cluster

import (
	"context"
	"time"

	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/node/wait"
)

const recoveryCheckEvery = time.Second

// WatchForRecovery returns a Removed error once this controller turns out to lead a cluster that has been recovered
// without it. It returns nil when ctx ends.
//
// Controllers that were given up as lost may come back together, and elect their own leader. The survivor refuses their
// Raft connections, which to them looks like silence. So a leader probes each silent controller, to learn whether it is
// still a member itself.
func (s *Manager) WatchForRecovery(ctx context.Context) error {
	for wait.Sleep(ctx, recoveryCheckEvery) {
		leadership := s.Leadership()
		if leadership == nil {
			continue
		}
		for _, voter := range leadership.Voters() {
			if voter.Alive {
				continue
			}
			probeCtx, cancel := context.WithTimeout(ctx, wire.PeerTimeout)
			_, err := rpc.CallNode(probeCtx, s.Server, voter.Name, internode.NodeProbe, internode.Probe{})
			if cancel(); model.KindOf(err) == model.Removed {
				return err
			}
		}
	}
	return nil
}
