package core

import (
	"math"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

const never = time.Duration(math.MaxInt64)

type kind uint8

const (
	command  kind = iota // a job's
	hookStep             // has no process, and runs a jobHook before its run's other tasks and after them
	jobHook
	healthCheck
	diskTest   // only writes to the spool
	launchTest // goes through a whole launch
)

// reported says whether the agent knows of such tasks.
func (k kind) reported() bool { return k == command || k == hookStep }

// isHook says whether such tasks run a program of the site's.
func (k kind) isHook() bool { return k == jobHook || k == healthCheck }

// stage is how far a task has come. A mark is the spool's record that it may have started. Only a postponed launch goes back.
type stage uint8

const (
	unmarked stage = iota
	marking
	marked
	launching
	running
	ended
)

type task struct {
	id      model.TaskID
	kind    kind
	process *protocol.Process // nil once it is no longer needed
	leased  bool
	status  model.Status
	stage   stage
	timer   time.Duration // when it is set for, or 0

	// Its desired state.
	control    model.Control
	killReason string // why it must die at once, if it must

	elapsed time.Duration // toward its time limit, up to since
	since   time.Duration
	outcome model.Outcome // so far
	detail  string

	launchState
	runState
	slurmState
	hookState
}

// tick brings the time that counts toward the limit up to now.
func (t *task) tick(now time.Duration) {
	if t.control.StopCounts || !t.frozen && (t.stage == running || !t.control.Suspend) {
		t.elapsed += now - t.since
	}
	if t.control.StopCounts && t.stage < running {
		t.stoppedFor += now - t.since
	}
	t.since = now
}

func (t *task) setControl(control model.Control) {
	control.Kill = control.Kill || t.control.Kill
	if len(control.Signals) < len(t.control.Signals) {
		control.Signals = t.control.Signals
	}
	t.control = control
}

func (e Timer) apply(c *Core) {
	switch e.ID {
	case selfTestTimer:
		c.startSelfTest()
	case agentTimer:
		c.agent.expected = false
	case sampleTimer:
		c.startSample()
	default:
		c.update(e.ID, func(t *task) { t.timer = 0 })
	}
}

// advance emits the effects that are due for a task, and sets its timer for the next.
// It goes by the task's state alone, so it may be called at any time.
func (c *Core) advance(t *task) {
	wait := never
	if t.stage < running {
		wait = c.advanceLaunch(t)
	}
	switch {
	case t.stage != running:
	case t.kind == hookStep:
		c.advanceHooks(t)
	default:
		wait = c.advanceRun(t)
	}
	if t.stage == ended {
		return
	}
	if t.kind.isHook() {
		wait = min(wait, c.enforceHookDeadline(t))
	}
	if wait != never && (t.timer == 0 || c.now+wait < t.timer) {
		t.timer = c.now + wait
		c.emit(SetTimer{t.id, t.timer})
	}
}

// end records the final status of a task that has no process left.
func (c *Core) end(t *task, status model.Status) {
	c.emit(SetTimer{ID: t.id})
	if status.Outcome == model.HostFault && t.stage < running && !t.kind.isHook() {
		c.recordFault(t, status.Detail) // before the report, so that the agent has both at once
		if t.kind == hookStep {
			status.Outcome = model.CanceledBeforeStart // its HostFault would be taken for a hook's, and drain the host for good
		}
	}
	t.stage, t.process = ended, nil
	c.report(t, status)
	if t.kind.reported() {
		c.record(status, nil)
		c.count(t, -1)
		return
	}
	delete(c.tasks, t.id)
	if t.kind.isHook() {
		c.endHook(t)
	} else {
		c.endSelfTest(t)
	}
}
