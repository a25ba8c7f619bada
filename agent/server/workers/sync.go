// Package workers has both sides of a worker's sync with the leader, and the routes that list and drain workers.
package workers

import (
	"cmp"
	"context"
	"strings"

	"xce/agent/internode"
	"xce/agent/server/auth"
	"xce/agent/server/health"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/agent/wire"
	"xce/fsm/model"
)

// Syncer sends the local worker's reports and, on the leader, takes those of all workers.
type Syncer struct {
	*rpc.Server
	Checker *health.Checker
	Jitter  Jitter
}

// Sync makes one try of the local worker's call. When it loses its leader it
// waits a random time, and searches for the next leader only in the following try.
func (s *Syncer) Sync(ctx context.Context, report model.SyncRequest) (model.SyncReply, error) {
	fault, silent := s.Checker.LaunchFault(report.Offer.Fault)
	report.Offer.Fault, report.Offer.SupervisorSilent = truncate(fault, validate.MaxLine), silent
	reply, err := s.sendReport(ctx, report)
	// It asks anew each time, so that no newer leader ever takes the host for an old one.
	if wire.IsTooNew(err) {
		report.Offer, report.Samples, report.Tasks = report.Offer.For(model.Format1), nil, model.StatusesFor(model.Format1, report.Tasks)
		report.Load = nil
		reply, err = s.sendReport(ctx, report)
	}
	switch {
	case err == nil:
		s.Jitter.Update(&reply)
		restoreEnvironments(reply.Launches)
	case ctx.Err() == nil && model.KindOf(err) == model.Unavailable:
		s.Jitter.wait(ctx)
	}
	return reply, err
}

func (s *Syncer) sendReport(ctx context.Context, report model.SyncRequest) (model.SyncReply, error) {
	message, err := wire.Encode(internode.WorkerSync.Path, report)
	if err != nil {
		return model.SyncReply{}, err
	}
	return wire.Decode[model.SyncReply](s.ToLeader(ctx, rpc.Request{Message: message, Route: s.Routes[message.Path], NoSearch: s.Jitter.pending()}))
}

// truncate makes a host's text pass validate.Text, since a report that is refused for it would hold up kills and exits.
func truncate(text string, most int) string {
	return strings.ReplaceAll(text[:min(len(text), most)], "\x00", " ")
}

// HandleSync is the leader's side of Sync.
func (s *Syncer) HandleSync(ctx context.Context, c *rpc.Call, request model.SyncRequest) (model.SyncReply, error) {
	if request.Worker != c.Node {
		return model.SyncReply{}, auth.Forbidden("%s may report only for itself, not for %.80q", c.Node, request.Worker)
	}
	if err := cmp.Or(checkOffer(&request.Offer), validate.Text("the boot id", request.Boot, validate.MaxWord)); err != nil {
		return model.SyncReply{}, validate.Errorf("the report of %s is refused: %v", c.Node, err)
	}
	// A long detail is cut, not refused, so that the exit that it goes with is never held up.
	for i := range request.Tasks {
		request.Tasks[i].Detail = truncate(request.Tasks[i].Detail, maxDetail)
	}
	reply, err := s.Dispatcher.Sync(ctx, request)
	dedupEnvironments(reply.Launches)
	return reply, err
}

// dedupEnvironments has a reply carry an environment once for each series of jobs
// that share it. It is most of the bytes of a job.
func dedupEnvironments(launches []model.StepLaunch) {
	for i := len(launches) - 1; i > 0; i-- {
		if launch := *launches[i].Launch; launch.Env == launches[i-1].Launch.Env {
			launch.Env = model.Text{} // in a copy, since the original is the state's
			launches[i].Launch, launches[i].SameEnv = &launch, true
		}
	}
}

func restoreEnvironments(launches []model.StepLaunch) {
	for i := 1; i < len(launches); i++ {
		if launches[i].SameEnv {
			launches[i].Launch.Env, launches[i].SameEnv = launches[i-1].Launch.Env, false
		}
	}
}
