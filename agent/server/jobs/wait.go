package jobs

import (
	"context"
	"time"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/agent/jobspec"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// WaitForJobs waits until some jobs have ended, or the request's timeout has passed.
func (s *Service) WaitForJobs(ctx context.Context, c *rpc.Call, request api.WaitRequest) (api.Progress, error) {
	timeout, err := jobspec.DurationOf("the timeout", request.Timeout)
	if err != nil {
		return api.Progress{}, err
	}
	if len(request.IDs) == 0 {
		return api.Progress{}, validate.Errorf("there is nothing to wait for; give job ids")
	}
	targets, err := describe.ParseIDs(request.IDs)
	if err != nil {
		return api.Progress{}, err
	}
	view, err := c.Read(ctx)
	if err != nil {
		return api.Progress{}, err
	}
	watch, err := describe.NewWatch(view, targets)
	if err != nil {
		return api.Progress{}, err
	}
	longPoll, cancel := context.WithTimeout(ctx, min(timeout, api.MaxHold))
	defer cancel()
	for id := watch.Unfinished(view); id != 0 && longPoll.Err() == nil; id = watch.Unfinished(view) {
		view = s.awaitJob(longPoll, id, func(view *state.State) bool { return watch.Unfinished(view) != id })
	}
	return watch.Progress(view), ctx.Err()
}

// awaitJob waits for a view for which done is true, and checks again whenever the job changes.
// If ctx ends first, it returns the latest view.
func (s *Service) awaitJob(ctx context.Context, id model.JobID, done func(*state.State) bool) *state.State {
	for machine := s.Node.FSM(); ; {
		changed := machine.JobChanged(id)
		if view := machine.View(); done(view) || ctx.Err() != nil {
			return view
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// backoff paces the tries of a call that waits for something on a host,
// such as new output, which changes nothing in the state.
type backoff struct {
	until time.Time
	pause time.Duration
}

const (
	shortestPause = 2 * time.Millisecond
	longestPause  = 200 * time.Millisecond
)

func newBackoff() backoff { return backoff{until: time.Now().Add(api.MaxHold), pause: shortestPause} }

// again waits for the pause to pass or the job to change, and reports whether there is time for another try.
func (p *backoff) again(ctx context.Context, changed <-chan struct{}) bool {
	select {
	case <-time.After(p.pause):
		p.pause = min(p.pause+p.pause/2, longestPause)
	case <-changed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil && time.Now().Before(p.until)
}
