package agent

import (
	"context"
	"time"

	"xce/agent/api"
	"xce/agent/datadir"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/fsm/model"
)

// Leave takes the node out of its cluster, into a new one of its own.
func (a *agent) Leave(ctx context.Context, request api.LeaveRequest) error {
	return a.runOnMainLoop(ctx, func(ctx context.Context) error {
		if a.member != nil {
			if a.dir.Read().Left {
				// A retry after a lost reply finds that the node has left already.
				if unfreeze, err := a.member.freezeIfAlone(ctx); err == nil {
					unfreeze()
					return nil
				}
			}
			if err := a.member.requestRemoval(ctx, request); err != nil {
				return err
			}
		}
		return a.bootstrap(true)
	})
}

// requestRemoval asks the cluster to remove this node. That takes two calls if this node is the leader, which first steps down.
func (m *member) requestRemoval(ctx context.Context, request api.LeaveRequest) error {
	graceCtx, cancel := context.WithTimeout(ctx, failoverGrace)
	defer cancel()
	for pause := minBackoff; ; pause = min(2*pause, maxBackoff) {
		err := m.server.Leave(graceCtx, request)
		switch kind := model.KindOf(err); {
		case kind == model.Removed:
			return nil
		case kind != model.Unavailable || ctx.Err() != nil:
			return err
		case graceCtx.Err() == nil:
			time.Sleep(pause)
		case m.identity.Role == model.RoleController: // it may have the last copy of the log
			return err
		case !request.Force:
			return model.Errorf(model.Unavailable, "%v; if the cluster is gone for good, add --force", err)
		default:
			m.log.Warn("leaving without the cluster's knowledge; if it returns, remove this node there", "error", err)
			return nil
		}
	}
}

// bootstrap makes the node a new cluster of one.
func (a *agent) bootstrap(afterLeave bool) error {
	self := a.dir.Read()
	if a.member == nil {
		ownAddrs, err := addressesOf(self, route{})
		if err == nil {
			err = ownAddrs.checkPortsFree()
		}
		if err != nil {
			return err
		}
	}
	credentials, err := pki.NewCluster(self.Name)
	if err != nil {
		return err
	}
	return a.switchCluster(func(r *datadir.Record) {
		r.Credentials, r.Controllers, r.Founder, r.Left = &credentials, nil, true, afterLeave
	})
}

// switchCluster stores new credentials, and restarts the member with them. It stores them in one atomic write, so a crash leaves the node
// in either the old cluster or the new.
func (a *agent) switchCluster(change func(*datadir.Record)) error {
	a.stopMember("the agent is moving to another cluster")
	a.fatal = a.dir.Update(func(r *datadir.Record) {
		change(r)
		r.Phase, r.NextKey = datadir.Joining, nil
	})
	if a.fatal == nil {
		a.fatal = a.startMember()
	}
	return a.fatal
}

// becomeRemoved deletes a removed node's credentials and Raft log, and kills its tasks.
func (a *agent) becomeRemoved() error {
	a.stopMember("this node has been removed")
	err := a.dir.Update(func(r *datadir.Record) {
		r.Phase, r.Credentials, r.Controllers, r.Founder, r.Left = datadir.Removed, nil, nil, false, false
	})
	if err != nil {
		return err
	}
	a.log.Warn(auth.Removed(a.dir.Read().Name).Error())
	return wipeOldCluster(a.dir)
}
