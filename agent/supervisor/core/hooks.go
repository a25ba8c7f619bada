package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

const (
	hookGrace = 2 * time.Second // from SIGTERM to SIGKILL, at a hook's time limit
	// HookOverrun is how long past its time limit a hook may take to give its
	// result. A hook that cannot be killed fails then, so that the host is drained all the same.
	HookOverrun = hookGrace + 5*time.Second

	hookPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

type hookState struct {
	// For a hookStep:
	hooks  *protocol.Hooks
	phase  hookPhase
	result model.Status // its final status, unless its epilog fails

	// For a jobHook or a healthCheck:
	parent         *task // the hookStep of a jobHook
	deadline       time.Duration
	resultReported bool
	lastLine       string
}

type hookPhase uint8

const (
	beforeProlog hookPhase = iota
	inProlog
	afterProlog // the run's other tasks may run
	beforeEpilog
	inEpilog
)

// hookedRun is what a run with hooks has on this host.
type hookedRun struct {
	hookStep *task
	tasks    int // how many of the run's tasks, other than hookStep, have not ended
}

// countLive adds change to Core.live, and updates hookedRuns, when a task that the agent asked for is added or ends.
func (c *Core) countLive(t *task, change int) {
	c.live += change
	switch run := c.hookedRuns[t.id.Run]; {
	case t.kind == hookStep && change > 0:
		c.hookedRuns[t.id.Run] = &hookedRun{hookStep: t}
	case t.kind == hookStep:
		delete(c.hookedRuns, t.id.Run)
	case run != nil:
		if run.tasks += change; run.tasks == 0 {
			c.advance(run.hookStep)
		}
	}
}

// resumeHooks takes over hooks whose supervisor died before the epilog was over.
// A prolog that was cut short is not run again.
func (c *Core) resumeHooks(t *task, hooks *protocol.Hooks) {
	t.kind, t.state, t.hooks, t.phase = hookStep, running, hooks, afterProlog
	if t.status.Phase != model.Running {
		t.killReason = supervisorDied
	}
	c.countLive(t, +1)
}

// advanceHooks runs the prolog, waits for the run to be over, and runs the epilog.
// A kill takes effect only after a running hook has ended, so that no user can cut a hook short.
func (c *Core) advanceHooks(t *task) {
	switch {
	case t.phase == beforeProlog:
		t.phase = inProlog
		c.runHook(t, t.hooks.Prolog, "prolog")
		return
	case t.phase != afterProlog:
	case t.control.Kill:
		t.phase, t.result = beforeEpilog, Ended(t.id, model.Exited, 0, "")
	case t.killReason != "":
		t.phase, t.result = beforeEpilog, Ended(t.id, model.Lost, model.NoCode, t.killReason)
	}
	if t.phase == beforeEpilog && c.hookedRuns[t.id.Run].tasks <= 0 {
		t.phase = inEpilog
		c.runHook(t, t.hooks.Epilog, "epilog")
	}
}

func (c *Core) runHook(parent *task, hook protocol.Hook, name string) {
	if hook.Path == "" {
		c.afterHook(parent, "")
		return
	}
	t := c.addHook(jobHook, hook, name, parent.hooks.Env)
	t.parent = parent
	c.advance(t)
}

func (c *Core) addHook(kind kind, hook protocol.Hook, name string, env []string) *task {
	t := c.addInternal(kind, &protocol.Process{
		Args: []string{hook.Path}, Umask: 0o022, Env: slices.Concat(env, []string{"PATH=" + hookPath, "XCE_HOOK=" + name}),
		Control: model.Control{Limit: hook.Timeout, Grace: hookGrace},
	})
	t.deadline = c.now + hook.Timeout + HookOverrun
	return t
}

// afterHook takes the result of a prolog or an epilog: how it failed, or "".
func (c *Core) afterHook(t *task, fault string) {
	switch {
	case t.phase == inProlog && fault == "":
		t.phase = afterProlog
		c.report(t, model.Status{ID: t.id, Phase: model.Running})
		c.record(t.status, t.hooks) // if this write is lost, the next supervisor reports the run as lost
	case t.phase == inProlog:
		t.phase, t.result = beforeEpilog, Ended(t.id, model.HostFault, model.NoCode, "prolog "+fault)
	case fault != "" && t.result.Outcome != model.HostFault:
		c.end(t, Ended(t.id, model.HostFault, model.NoCode, "epilog "+fault))
	default:
		c.end(t, t.result)
	}
	c.advance(t)
}

// While the last health check is stuck in the kernel, as on a dead file server, a request fails at once and starts no new check.
func (e CheckRequested) apply(c *Core) {
	switch {
	case c.closing:
	case c.check == nil:
		c.check = c.addHook(healthCheck, e.Hook, "health-check", e.Env)
		c.advance(c.check)
	case c.check.resultReported:
		c.emit(CheckFinished{c.check.timeoutMessage()})
	}
}

func (c *Core) enforceHookDeadline(t *task) time.Duration {
	if c.now < t.deadline {
		return t.deadline - c.now
	}
	c.reportHookResult(t, t.timeoutMessage())
	return never
}

func (c *Core) endHook(t *task) {
	if t == c.check {
		c.check = nil
	}
	switch status := t.status; {
	case status.Outcome == model.TimedOut:
		c.reportHookResult(t, t.timeoutMessage())
	case t.exitedAt == 0:
		c.reportHookResult(t, "did not start: "+status.Detail)
	case status.Code != 0:
		c.reportHookResult(t, fmt.Sprintf("exited with %d%s", status.Code, t.lastOutput()))
	default:
		c.reportHookResult(t, "")
	}
}

func (c *Core) reportHookResult(t *task, fault string) {
	if t.resultReported {
		return
	}
	if t.resultReported = true; t.kind == jobHook {
		c.afterHook(t.parent, fault)
	} else if t.killReason == "" { // a check that was cut short says nothing of the host
		c.emit(CheckFinished{fault})
	}
}

func (t *task) timeoutMessage() string {
	return fmt.Sprintf("reached its time limit of %s%s", units.Duration(t.control.Limit), t.lastOutput())
}

func (t *task) lastOutput() string {
	if t.stuckOn != "" {
		return ": stuck " + t.stuckOn
	}
	return strings.TrimSuffix(": "+t.lastLine, ": ")
}
