package server

import (
	"cmp"
	"context"
	"strings"

	"xce/agent/internode"
	"xce/agent/wire"
	"xce/fsm/model"
)

// Sync makes one try of the local worker's call. When it loses its leader it
// holds back, and leaves the search for the next one to the try after.
func (s *Server) Sync(ctx context.Context, report model.SyncRequest) (model.SyncReply, error) {
	report.Offer.Fault = clip(s.health.launchFault(report.Offer.Fault), maxLine)
	reply, err := s.sendReport(ctx, report)
	// It asks anew each time, so that no newer leader ever takes the host for an old one.
	if wire.IsTooNew(err) {
		report.Offer, report.Samples, report.Tasks = report.Offer.For(model.Format1), nil, model.StatusesFor(model.Format1, report.Tasks)
		report.Load = nil
		reply, err = s.sendReport(ctx, report)
	}
	switch {
	case err == nil:
		s.crowd.note(&reply)
		unfoldEnvironments(reply.Launches)
	case ctx.Err() == nil && model.KindOf(err) == model.Unavailable:
		s.crowd.holdBack(ctx)
	}
	return reply, err
}

func (s *Server) sendReport(ctx context.Context, report model.SyncRequest) (model.SyncReply, error) {
	message, err := wire.Encode(internode.WorkerSync.Path, report)
	if err != nil {
		return model.SyncReply{}, err
	}
	return wire.Decode[model.SyncReply](s.toLeader(ctx, request{Message: message, route: s.routes[message.Path], noSearch: s.crowd.gathered()}))
}

// clip makes a host's words fit for checkText, since a report that is refused for them would hold up kills and exits.
func clip(text string, most int) string {
	return strings.ReplaceAll(text[:min(len(text), most)], "\x00", " ")
}

// syncWorker is the leader's end of Sync.
func (s *Server) syncWorker(ctx context.Context, c *call, request model.SyncRequest) (model.SyncReply, error) {
	if request.Worker != c.Node {
		return model.SyncReply{}, forbidden("%s may report only for itself, not for %.80q", c.Node, request.Worker)
	}
	if err := cmp.Or(checkOffer(&request.Offer), checkText("the boot id", request.Boot, maxWord)); err != nil {
		return model.SyncReply{}, invalid("the report of %s is refused: %v", c.Node, err)
	}
	// A long detail is cut, not refused, so that the exit that it goes with is never held up.
	for i := range request.Tasks {
		request.Tasks[i].Detail = clip(request.Tasks[i].Detail, maxDetail)
	}
	reply, err := s.Dispatcher.Sync(ctx, request)
	foldEnvironments(reply.Launches)
	return reply, err
}

// foldEnvironments has a reply carry an environment once for each series of jobs
// that share it. It is most of the bytes of a job.
func foldEnvironments(launches []model.StepLaunch) {
	for i := len(launches) - 1; i > 0; i-- {
		if launch := *launches[i].Launch; launch.Env == launches[i-1].Launch.Env {
			launch.Env = model.Text{} // in a copy, since the original is the state's
			launches[i].Launch, launches[i].SameEnv = &launch, true
		}
	}
}

func unfoldEnvironments(launches []model.StepLaunch) {
	for i := 1; i < len(launches); i++ {
		if launches[i].SameEnv {
			launches[i].Launch.Env, launches[i].SameEnv = launches[i-1].Launch.Env, false
		}
	}
}
