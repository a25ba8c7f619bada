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

// Sync sends the local worker's report to the leader, without retrying. After losing its leader it waits for a random
// time, and searches for the new leader only in the next call.
func (s *Syncer) Sync(ctx context.Context, report model.SyncRequest) (model.SyncReply, error) {
	fault, silent := s.Checker.LaunchFault(report.Offer.Fault)
	report.Offer.Fault, report.Offer.SupervisorSilent = truncate(fault, validate.MaxLine), silent
	reply, err := s.sendReport(ctx, report)
	// An older leader refuses newer fields. Try the full report first every time, so that a newer leader never mistakes
	// this host for an old one.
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
	return rpc.Exchange(internode.WorkerSync, report, func(message wire.Message) (wire.Answer, error) {
		return s.ToLeader(ctx, rpc.Request{Message: message, Route: s.Routes[message.Path], NoSearch: s.Jitter.willWait()}), nil
	})
}

// truncate makes a host's text pass validate.Text, since a refused report would delay kills and exits.
func truncate(text string, limit int) string {
	return strings.ReplaceAll(text[:min(len(text), limit)], "\x00", " ")
}

// HandleSync is the leader's side of Sync.
func (s *Syncer) HandleSync(ctx context.Context, c *rpc.Call, request model.SyncRequest) (model.SyncReply, error) {
	if request.Worker != c.Node {
		return model.SyncReply{}, auth.Forbidden("%s may report only for itself, not for %.80q", c.Node, request.Worker)
	}
	if err := cmp.Or(checkOffer(&request.Offer), validate.Text("the boot id", request.Boot, validate.MaxWord)); err != nil {
		return model.SyncReply{}, validate.Errorf("the report of %s is refused: %v", c.Node, err)
	}
	// Truncate a long Detail. Refusing the report for it would delay the task's exit.
	for i := range request.Tasks {
		request.Tasks[i].Detail = truncate(request.Tasks[i].Detail, maxDetail)
	}
	reply, err := s.Dispatcher.Sync(ctx, request)
	dedupEnvironments(reply.Launches)
	return reply, err
}

// dedupEnvironments leaves out each launch's environment that equals the previous launch's. The environment is most of
// a job's bytes.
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
