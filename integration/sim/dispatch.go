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
	step func(leader.Input) leader.Ready
	call *receivedCall // nil unless it is a worker's call

	waiting bool
	wakeOn  leader.Event
	timer   timer
	outcome *leader.Outcome // for its next step
}

// receivedCall is one copy of a worker's call, at one controller.
type receivedCall struct {
	*call
	answered func(*model.SyncReply, error)
}

func (c *controller) startDispatcher() {
	c.workers = leader.NewWorkers(c.view, c.sim.now)
	scheduler := leader.Scheduler{Pass: func(view *state.State) *state.Schedule {
		plan := sched.Pass(view)
		if !plan.Empty() {
			c.sim.raft.log[view.Index].plan = plan
		}
		return plan
	}}
	c.loops = []*loop{{step: scheduler.Step, waiting: true}, {step: c.workers.Step, waiting: true}}
	for _, l := range c.loops {
		c.wake(l)
	}
}

// sync takes a worker's call.
func (c *controller) sync(call *receivedCall) {
	if c.workers == nil {
		call.answered(nil, errNotLeading)
		return
	}
	l := &loop{step: c.workers.NewCall(call.request).Step, call: call}
	c.loops = append(c.loops, l)
	// The server knows a caller by its certificate, and a name can pass to another node.
	if node := c.view.Node(call.request.Worker); node != nil && node.ID != call.node {
		c.answer(l, leader.Answer{Err: model.Errorf(model.Removed, "the name belongs to another node"), Confirm: true})
	} else if ready := c.step(l); ready.Answer != nil {
		c.sim.stats.seen["stale calls refused"]++
	} else if c.leads() {
		call.host.heard(call.call, ready.Propose == nil, leader.Hold(c.view, call.request.Worker))
	}
}

func (c *controller) hint(worker string, incarnation uint64, left bool) {
	if c.workers != nil {
		c.mustLog(c.workers.Hint(c.input(), worker, incarnation, left).MustLog)
	}
}

func (c *controller) input() leader.Input {
	return leader.Input{View: c.view, Now: c.sim.now, ClusterTime: c.clusterTime(), Scheduled: c.scheduled, WaitsForDisks: c.diskHangs()}
}

// step runs one Step of a state machine, and carries out its Ready.
func (c *controller) step(l *loop) leader.Ready {
	in := c.input()
	in.Outcome, l.outcome = l.outcome, nil
	ready := l.step(in)
	if ready.Answer != nil {
		if c.diskHangs() && ready.Answer.Reply != nil {
			c.sim.stats.seen["replies while the leader's disk hung"]++
		}
		c.answer(l, *ready.Answer)
		return ready
	}
	if l.waiting, l.wakeOn = true, ready.WakeOn; ready.Deadline == 0 {
		c.wake(l)
	} else {
		l.timer.set(c, ready.Deadline, func() { c.wake(l) })
	}
	if c.mustLog(ready.MustLog); ready.Propose != nil {
		c.proposeFor(l, ready.Propose)
	}
	if ready.Scheduled != 0 {
		c.scheduled = ready.Scheduled
		c.wakeAll(func(l *loop) bool { return l.wakeOn == leader.PassCompleted })
	}
	return ready
}

func (c *controller) proposeFor(l *loop, command state.Command) {
	propose := func() {
		c.propose(command, leader.TryOnce, func(outcome leader.Outcome) {
			l.outcome = &outcome
			c.wake(l)
		})
	}
	switch {
	case l.call != nil:
		propose()
	case c.sim.maybeFault("slow pass", c.name, 1): // other commands are queued while a pass runs
		c.after(c.sim.upTo(time.Second), propose)
	default:
		c.after(c.sim.latency()/4, propose)
	}
}

func (c *controller) mustLog(commands []state.Command) {
	for _, command := range commands {
		if lose, ok := command.(*state.DeclareLost); ok && c.leads() {
			c.sim.checker.checkLose(c.sim.host(lose.Worker), c.view.Policy.Settings.WorkerTimeout)
		}
		c.propose(command, leader.RetryUntilApplied, func(leader.Outcome) {})
	}
}

// setView publishes a view, in which some workers have changed.
func (c *controller) setView(view *state.State, workers []string) {
	c.view = view
	c.wakeAll(func(l *loop) bool {
		return l.wakeOn == leader.ViewChanged || l.wakeOn == leader.WorkerChanged && slices.Contains(workers, l.call.request.Worker)
	})
}

func (c *controller) wakeAll(chosen func(*loop) bool) {
	for _, l := range c.loops {
		if chosen(l) {
			c.wake(l)
		}
	}
}

// wake has a waiting loop step after a moment, as goroutines wake in any order.
func (c *controller) wake(l *loop) {
	if !l.waiting {
		return
	}
	l.waiting, l.timer.deadline = false, leader.Never
	c.after(c.sim.latency()/8, func() {
		if l.call != nil && l.call.hungUp {
			c.answer(l, leader.Answer{Err: errReset})
		} else {
			c.step(l)
		}
	})
}

func (c *controller) answer(l *loop, answer leader.Answer) {
	l.call.host.released(l.call.call)
	send := func() {
		c.loops = slices.DeleteFunc(c.loops, func(other *loop) bool { return other == l })
		l.call.answered(answer.Reply, answer.Err)
	}
	if answer.Confirm {
		c.confirm(send)
	} else {
		send()
	}
}
