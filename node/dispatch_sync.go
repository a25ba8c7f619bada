package node

import (
	"context"
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
)

var errNotLeading = model.Errorf(model.Unavailable, "this controller does not lead")

// Sync answers a worker's call.
func (d *Dispatcher) Sync(ctx context.Context, call model.SyncRequest) (model.SyncReply, error) {
	o := d.officeFor(d.node.Leadership())
	if o == nil {
		return model.SyncReply{}, errNotLeading
	}
	var reply *model.SyncReply
	err := o.hear(ctx, &call)
	if err == nil {
		reply, err = o.answer(ctx, &call)
	}
	// A lease or a dismissal is final, so it must not come from a deposed leader.
	if final := model.KindOf(err) == model.Removed || model.KindOf(err) == model.Conflict; final || err == nil && reply.Lease > 0 {
		if doubt := o.Confirm(ctx); doubt != nil {
			err = doubt
		}
	}
	if err != nil {
		return model.SyncReply{}, err
	}
	return *reply, nil
}

// Samples returns the latest of a worker's tasks. There are none unless this node leads.
func (d *Dispatcher) Samples(worker string) model.HostSamples {
	o := d.officeFor(d.node.Leadership())
	if o == nil {
		return model.HostSamples{}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.core.Samples(worker, o.uptime())
}

// refillPatience is the longest that a reply waits for a pass.
const refillPatience = 200 * time.Millisecond

// hear logs whatever is news in a call. It then gives the scheduler a moment, so
// that the reply to an exit can bring the next task, and spare a call.
func (o *office) hear(ctx context.Context, call *model.SyncRequest) error {
	o.mu.Lock()
	view := o.View()
	report, err := o.core.Heard(view, call, o.uptime())
	if report == nil {
		o.mu.Unlock()
		return err
	}
	logged := o.Enqueue(report)
	o.mu.Unlock()
	for late := time.Tick(leader.Hold(view, call.Worker)); ; {
		select {
		case outcome := <-logged:
			if isStall(outcome.Err) && leader.CanWait(view, report) {
				logged = nil // or the worker would call again at once
				continue
			} else if outcome.Err != nil {
				return outcome.Err
			}
			if losesTasks(view, report) {
				o.node.losses.Add(1)
			}
			if outcome.Result.Refusal == nil && slices.ContainsFunc(report.Tasks, hasEnded) {
				o.scheduled.await(ctx, outcome.Index, refillPatience)
			}
			return outcome.Result.Err()
		case <-late:
			if (logged == nil || o.node.waitsForDisks()) && leader.CanWait(view, report) {
				call.Hold = false
				return nil
			}
		case <-ctx.Done():
			return errHungUp
		}
	}
}

func losesTasks(view *state.State, report *state.Report) bool {
	host := view.Host(report.Worker)
	return host != nil && host.Jobs > 0 &&
		(host.Boot != report.Boot || slices.ContainsFunc(report.Tasks, func(status model.Status) bool { return status.Outcome == model.Lost }))
}

func hasEnded(status model.Status) bool { return status.Phase == model.Ended }

var errHungUp = model.Errorf(model.Unavailable, "the call was cut off")

func (o *office) answer(ctx context.Context, call *model.SyncRequest) (*model.SyncReply, error) {
	hold, holdOver := time.NewTimer(leader.Hold(o.View(), call.Worker)), false
	defer hold.Stop()
	// A worker that has hung up is told nothing, so that its new tasks can still be recalled.
	for GiveWay(); ctx.Err() == nil; GiveWay() {
		changed := o.node.FSM().WorkerChanged(call.Worker)
		o.mu.Lock()
		reply, err := o.core.Reply(o.View(), call, holdOver)
		o.mu.Unlock()
		if reply != nil || err != nil {
			return reply, err
		}
		select {
		case <-changed:
		case <-hold.C:
			holdOver = true
		case <-o.Context().Done():
			return nil, errNotLeading
		case <-ctx.Done():
		}
	}
	return nil, errHungUp
}
