package sim

import (
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
	"xce/sched"
)

// loop is one of package leader's state machines, and what it waits for. In node/dispatch it is a goroutine.
type loop struct {
	step  func(leader.Input) leader.Ready
	visit *visit // nil unless it is a worker's call

	waiting bool
	wakeOn  leader.Event
	timer   timer
	outcome *leader.Outcome // for its next step
}

// visit is one copy of a worker's call, at one controller.
type visit struct {
	*call
	answered func(*model.SyncReply, error)
}

func (o *office) startDispatcher() {
	o.workers = leader.NewWorkers(o.view, o.w.now)
	scheduler := leader.Scheduler{Pass: func(view *state.State) *state.Schedule {
		plan := sched.Pass(view)
		if !plan.Empty() {
			o.w.raft.log[view.Index].plan = plan
		}
		return plan
	}}
	o.loops = []*loop{{step: scheduler.Step, waiting: true}, {step: o.workers.Step, waiting: true}}
	for _, l := range o.loops {
		o.wake(l)
	}
}

// sync takes a worker's call.
func (o *office) sync(v *visit) {
	if o.workers == nil {
		v.answered(nil, errNotLeading)
		return
	}
	l := &loop{step: o.workers.NewCall(v.request).Step, visit: v}
	o.loops = append(o.loops, l)
	// The server knows a caller by its certificate, and a name can pass to another node.
	if node := o.view.Node(v.request.Worker); node != nil && node.ID != v.node {
		o.answer(l, leader.Answer{Err: model.Errorf(model.Removed, "the name belongs to another node"), Confirm: true})
	} else if ready := o.step(l); ready.Answer != nil {
		o.w.tally.seen["stale calls refused"]++
	} else if o.leads() {
		v.host.heard(v.call, ready.Propose == nil, leader.Hold(o.view, v.request.Worker))
	}
}

func (o *office) hint(worker string, incarnation uint64, left bool) {
	if o.workers != nil {
		o.mustLog(o.workers.Hint(o.input(), worker, incarnation, left).MustLog)
	}
}

func (o *office) input() leader.Input {
	return leader.Input{View: o.view, Now: o.w.now, ClusterTime: o.clusterTime(), Scheduled: o.scheduled, WaitsForDisks: o.diskHangs()}
}

// step runs one Step of a state machine, and carries out its Ready.
func (o *office) step(l *loop) leader.Ready {
	in := o.input()
	in.Outcome, l.outcome = l.outcome, nil
	ready := l.step(in)
	if ready.Answer != nil {
		if o.diskHangs() && ready.Answer.Reply != nil {
			o.w.tally.seen["replies while the leader's disk hung"]++
		}
		o.answer(l, *ready.Answer)
		return ready
	}
	if l.waiting, l.wakeOn = true, ready.WakeOn; ready.Deadline == 0 {
		o.wake(l)
	} else {
		l.timer.set(o, ready.Deadline, func() { o.wake(l) })
	}
	if o.mustLog(ready.MustLog); ready.Propose != nil {
		o.proposeFor(l, ready.Propose)
	}
	if ready.Scheduled != 0 {
		o.scheduled = ready.Scheduled
		o.wakeAll(func(l *loop) bool { return l.wakeOn == leader.PassCompleted })
	}
	return ready
}

func (o *office) proposeFor(l *loop, command state.Command) {
	propose := func() {
		o.propose(command, leader.TryOnce, func(outcome leader.Outcome) {
			l.outcome = &outcome
			o.wake(l)
		})
	}
	switch {
	case l.visit != nil:
		propose()
	case o.w.mishap("slow pass", o.name, 1): // other commands are queued while a pass runs
		o.after(o.w.upTo(time.Second), propose)
	default:
		o.after(o.w.latency()/4, propose)
	}
}

func (o *office) mustLog(commands []state.Command) {
	for _, command := range commands {
		if lose, ok := command.(*state.Lose); ok && o.leads() {
			o.w.truth.checkLose(o.w.host(lose.Worker), o.view.Policy.Settings.WorkerTimeout)
		}
		o.propose(command, leader.RetryUntilApplied, func(leader.Outcome) {})
	}
}

// setView publishes a view, in which some workers have changed.
func (o *office) setView(view *state.State, workers []string) {
	o.view = view
	o.wakeAll(func(l *loop) bool {
		return l.wakeOn == leader.ViewChanged || l.wakeOn == leader.WorkerChanged && slices.Contains(workers, l.visit.request.Worker)
	})
}

func (o *office) wakeAll(chosen func(*loop) bool) {
	for _, l := range o.loops {
		if chosen(l) {
			o.wake(l)
		}
	}
}

// wake has a waiting loop step after a moment, as goroutines wake in any order.
func (o *office) wake(l *loop) {
	if !l.waiting {
		return
	}
	l.waiting, l.timer.deadline = false, leader.Never
	o.after(o.w.latency()/8, func() {
		if l.visit != nil && l.visit.hungUp {
			o.answer(l, leader.Answer{Err: errReset})
		} else {
			o.step(l)
		}
	})
}

func (o *office) answer(l *loop, answer leader.Answer) {
	l.visit.host.released(l.visit.call)
	send := func() {
		o.loops = slices.DeleteFunc(o.loops, func(other *loop) bool { return other == l })
		l.visit.answered(answer.Reply, answer.Err)
	}
	if answer.Confirm {
		o.confirm(send)
	} else {
		send()
	}
}
