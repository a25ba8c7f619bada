package cluster

import (
	"context"
	"time"

	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
)

const fenceEvery = time.Second

// WatchForRecovery returns the refusal Removed once this controller turns out
// to lead a cluster that has been recovered without it, or nil when ctx ends.
//
// Controllers that were given up for lost may return together, and elect one of
// their own. The survivor refuses their Raft, which to them looks like silence,
// so a leader asks each silent controller whether it is still a member.
func (s *Manager) WatchForRecovery(ctx context.Context) error {
	for tick := time.Tick(fenceEvery); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		leadership := s.Leadership()
		if leadership == nil {
			continue
		}
		for _, voter := range leadership.Voters() {
			if voter.Alive {
				continue
			}
			try, cancel := context.WithTimeout(ctx, wire.PeerTimeout)
			_, err := rpc.CallNode(try, s.Server, voter.Name, internode.NodeProbe, internode.Probe{})
			if cancel(); model.KindOf(err) == model.Removed {
				return err
			}
		}
	}
}
