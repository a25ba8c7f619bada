package dispatch

import (
	"context"
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
	"xce/node/leader"
)

var errNotLeading = model.Errorf(model.Unavailable, "this controller does not lead")

// Sync answers a worker's call.
func (d *Dispatcher) Sync(ctx context.Context, call model.SyncRequest) (model.SyncReply, error) {
	l := d.loopFor(d.node.Leadership())
	if l == nil {
		return model.SyncReply{}, errNotLeading
	}
	var reply *model.SyncReply
	err := l.logReport(ctx, &call)
	if err == nil {
		reply, err = l.answer(ctx, &call)
	}
	// A lease, or an error that makes the worker stop, cannot be taken back, so a deposed leader must send neither.
	if final := model.KindOf(err) == model.Removed || model.KindOf(err) == model.Conflict; final || err == nil && reply.Lease > 0 {
		if deposed := l.Confirm(ctx); deposed != nil {
			err = deposed
		}
	}
	if err != nil {
		return model.SyncReply{}, err
	}
	return *reply, nil
}

// Samples returns the latest usage of a worker's tasks. There are none unless this node leads.
func (d *Dispatcher) Samples(worker string) model.HostSamples {
	l := d.loopFor(d.node.Leadership())
	if l == nil {
		return model.HostSamples{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.core.Samples(worker, l.uptime())
}

// passTimeout is the longest that a reply waits for a pass.
const passTimeout = 200 * time.Millisecond

// logReport logs what has changed on a worker. It then waits briefly for the scheduler, so
// that the reply to an exit can bring the next task, which saves a call.
func (l *leaderLoop) logReport(ctx context.Context, call *model.SyncRequest) error {
	l.mu.Lock()
	view := l.View()
	report, err := l.core.HandleCall(view, call, l.uptime())
	if report == nil {
		l.mu.Unlock()
		return err
	}
	logged := l.Enqueue(report)
	l.mu.Unlock()
	for holdExpired := time.Tick(leader.Hold(view, call.Worker)); ; {
		select {
		case outcome := <-logged:
			if node.IsStall(outcome.Err) && leader.MayReplyUnlogged(view, report) {
				logged = nil // wait until the hold expires; an immediate reply would make the worker call again at once
				continue
			} else if outcome.Err != nil {
				return outcome.Err
			}
			if losesTasks(view, report) {
				l.node.CountLoss()
			}
			if outcome.Result.Refusal == nil && slices.ContainsFunc(report.Tasks, hasEnded) {
				l.scheduled.await(ctx, outcome.Index, passTimeout)
			}
			return outcome.Result.Err()
		case <-holdExpired:
			if (logged == nil || l.node.WaitsForDisks()) && leader.MayReplyUnlogged(view, report) {
				call.Hold = false
				return nil
			}
		case <-ctx.Done():
			return errCutOff
		}
	}
}

func losesTasks(view *state.State, report *state.Report) bool {
	host := view.Host(report.Worker)
	return host != nil && host.Jobs > 0 &&
		(host.Boot != report.Boot || slices.ContainsFunc(report.Tasks, func(status model.Status) bool { return status.Outcome == model.Lost }))
}

func hasEnded(status model.Status) bool { return status.Phase == model.Ended }

var errCutOff = model.Errorf(model.Unavailable, "the call was cut off")

func (l *leaderLoop) answer(ctx context.Context, call *model.SyncRequest) (*model.SyncReply, error) {
	hold, holdOver := time.NewTimer(leader.Hold(l.View(), call.Worker)), false
	defer hold.Stop()
	// A worker that has hung up gets no reply, so that its new tasks can still be recalled.
	for Yield(); ctx.Err() == nil; Yield() {
		changed := l.node.FSM().WorkerChanged(call.Worker)
		l.mu.Lock()
		reply, err := l.core.Reply(l.View(), call, holdOver)
		l.mu.Unlock()
		if reply != nil || err != nil {
			return reply, err
		}
		select {
		case <-changed:
		case <-hold.C:
			holdOver = true
		case <-l.Context().Done():
			return nil, errNotLeading
		case <-ctx.Done():
		}
	}
	return nil, errCutOff
}
