package sim

import (
	"cmp"
	"slices"
	"time"

	"xce/agent/supervisor/core"
	"xce/fsm/model"
	"xce/fsm/state"
)

// controls is what users have been told was done to an attempt, each with its log index.
type controls struct {
	killedAt uint64
	stops    []stop
	signals  []signal
	steps    []step
}

type stop struct {
	index   uint64
	stopped bool
}

type signal struct {
	index  uint64
	number int32
}

type step struct {
	firstSignal int // the index of its first signal; earlier ones were sent before the step began
	killedAt    uint64
}

// at returns what a task must have been told by a host that knows the log up to an index.
func (c *controls) at(index uint64, id model.TaskID) (want model.Control) {
	step := c.steps[id.Step]
	want.Kill = c.killedAt != 0 && c.killedAt <= index || step.killedAt != 0 && step.killedAt <= index
	for _, stop := range c.stops {
		if stop.index <= index {
			want.Suspend = stop.stopped
		}
	}
	for _, signal := range c.signals[step.firstSignal:] {
		if signal.index <= index {
			want.Signals = append(want.Signals, signal.number)
		}
	}
	return want
}

// checkControl notes a control. One that was refused has done nothing, except
// that a release or a resume still frees the elements that its caller may.
func (c *checker) checkControl(before *state.State, by model.Caller, control *state.Control, refused bool, index uint64) {
	if refused && control.Action != model.ActionRelease && control.Action != model.ActionResume {
		return
	}
	targets := control.Targets
	if control.All {
		for job := range before.UnfinishedJobs(by.Name, 0) {
			targets = append(targets, model.Target{Job: job.ID})
		}
	}
	for _, target := range targets {
		j, record := c.job(target.Job), before.Job(target.Job)
		for elem := range target.In(j.Array).All() {
			switch e, waits := j.elements[elem], record != nil && record.Waiting.Has(elem); {
			case !e.allows(by, control.Action, waits):
				if c.sim.stats.seen["controls forbidden"]++; !refused {
					c.sim.fail(actsOnce, "%s was allowed to %s element %d of job %d of %s", by.Name, control.Action, elem, j.id, j.owner.Name)
				}
			case control.Action != model.ActionRequeue:
				e.control(control, waits, by.Admin && by.UID != j.owner.UID && c.format >= model.Format2, index)
			default:
				if before.Run(model.Ref{Job: j.id, Elem: elem}) == nil {
					for _, a := range e.attempts {
						a.number = "" // with the record gone, attempts count from 1 again
					}
				}
				if !waits {
					e.requeue(control.Force, index)
				}
			}
		}
	}
}

// allows reports whether a caller may act on an element: an admin may, and its owner unless that would undo an admin's hold or stop.
func (e *element) allows(by model.Caller, action model.Action, waits bool) bool {
	undoes := false
	switch action {
	case model.ActionRelease:
		undoes = waits && e.adminHeld
	case model.ActionResume:
		undoes = (waits || e.current != nil) && e.adminStopped
	case model.ActionRequeue:
		undoes = !waits && (e.adminHeld || e.adminStopped)
	}
	return by.Admin || by.UID == e.job.owner.UID && !undoes
}

// control notes any action but a requeue. If it binds the owner, they may not undo it.
func (e *element) control(control *state.Control, waits, bindsOwner bool, index uint64) {
	a := e.current
	if a == nil && !waits {
		return
	}
	switch control.Action {
	case model.ActionKill:
		e.killed, e.failed, e.stopped, e.held, e.pendingSignals = true, true, false, false, nil
		if a != nil {
			a.killedAt = cmp.Or(a.killedAt, index)
		}
	case model.ActionStop, model.ActionResume:
		e.setStopped(control.Action == model.ActionStop, index)
		e.adminStopped = e.stopped && (e.adminStopped || bindsOwner)
	case model.ActionHold, model.ActionRelease:
		e.held = waits && control.Action == model.ActionHold
		e.adminHeld = e.held && (e.adminHeld || bindsOwner)
	case model.ActionSignal:
		if a != nil {
			a.signals = append(a.signals, signal{index, control.Signal})
		} else {
			e.pendingSignals = append(e.pendingSignals, signal{index, control.Signal})
		}
	}
}

func (e *element) setStopped(stopped bool, index uint64) {
	if e.stopped = stopped; e.current != nil {
		e.current.stops = append(e.current.stops, stop{index, stopped})
	}
}

func (e *element) requeue(force bool, index uint64) {
	e.requeues++
	e.killed, e.over, e.held, e.pendingSignals = false, false, false, nil
	e.adminStopped, e.adminHeld = false, false
	e.setStopped(false, index)
	if a := e.current; a != nil {
		a.requeued, a.killedAt = true, cmp.Or(a.killedAt, index)
	}
	for _, a := range e.attempts {
		a.forced = a.forced || force
	}
}

// attemptOf returns the attempt of a task that a host was told to start.
func (c *checker) attemptOf(p *task) *attempt {
	a := c.attempts[p.ID.Run]
	if a == nil || int(p.ID.Step) >= len(a.steps) || !slices.Contains(a.Hosts(), p.host.name) {
		c.sim.fail(actsOnce, "%s has task %s, which nobody asked for", p.host.name, p.ID)
	}
	return a
}

// checkObeyed checks a task whose host has just obeyed the view at a log index.
func (c *checker) checkObeyed(p *task, index uint64) {
	want, got := c.attemptOf(p).at(index, p.ID), p.Control
	if !got.Kill && (want.Kill || want.Suspend && !got.Suspend || !slices.Equal(want.Signals, got.Signals)) {
		c.sim.fail(controlArrives, "%s knows the log up to %d, so task %s should have %s, and it has %s", p.host.name, index, p.ID, compact{want}, compact{got})
	}
}

// signalled checks a signal as a process receives it.
func (c *checker) signalled(p *task, number int32) {
	c.sim.stats.seen["signals delivered"]++
	if sent := c.attemptOf(p).at(c.sim.raft.view.Index, p.ID).Signals; p.signalled >= len(sent) || sent[p.signalled] != number {
		c.sim.fail(controlArrives, "task %s was sent the signals %v, and got %d after %d others", p.ID, sent, number, p.signalled)
	}
}

// checkSettled checks that every control has reached its processes, some time after the last fault.
func (c *checker) checkSettled() {
	for _, p := range c.processes {
		switch want := c.attemptOf(p).at(c.sim.raft.view.Index, p.ID); {
		case want.Kill:
			c.sim.fail(controlArrives, "task %s was killed, and runs on", p.ID)
		case p.terminated:
		case want.Suspend && !p.frozen:
			c.sim.fail(controlArrives, "task %s was stopped, and runs on", p.ID)
		case c.sim.now-p.since <= core.HandlerTimeout+time.Duration(len(want.Signals))*core.SignalGap: // it may still set a handler
		case !p.frozen && p.signalled != len(want.Signals):
			c.sim.fail(controlArrives, "task %s was sent the signals %v, and got %d", p.ID, want.Signals, p.signalled)
		}
	}
}

// checkLose checks the leader's decision that a host has passed worker_timeout.
func (c *checker) checkLose(h *host, timeout time.Duration) {
	h.released(h.held)
	if outage := c.sim.now - h.wellAt; outage < timeout {
		c.sim.fail(controlArrives, "%s is given up after an outage of %s, and worker_timeout is %s", h.name, outage, timeout)
	}
}
