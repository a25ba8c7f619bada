package supervisor

import (
	"errors"
	"time"

	"xce/fsm/model"
)

// attend is the life of a task of model.HookStep: the prolog, the wait for the
// run to be over, and the epilog. A kill waits for a hook, so that no user can
// cut one short.
func (s *supervisor) attend(t *task, id model.TaskID, hooks *Hooks) {
	s.mu.Lock()
	err := s.objection(t)
	if err == nil || errors.Is(err, errSuspended) { // only the job is stopped, never its hooks
		err = s.spool.markHooks(id, hooks)
	}
	s.mu.Unlock()
	if err != nil {
		s.finish(t, unstarted(id, err))
		return
	}
	if fault := s.runHook(hooks.Prolog, "prolog", hooks.Env); fault != "" {
		s.finish(t, s.clearUp(t, hooks, ended(id, model.HostFault, model.NoCode, "prolog "+fault)))
		return
	}
	s.mu.Lock()
	passed := model.Status{ID: id, Phase: model.Running}
	_ = s.spool.record(passed) // at worst the next supervisor gives the run up
	s.publish(t, passed)
	s.mu.Unlock()
	s.standBy(t, id, hooks)
}

// standBy runs the epilog once the run is over.
func (s *supervisor) standBy(t *task, id model.TaskID, hooks *Hooks) {
	want := s.wishFor(t)
	for ; !want.Kill && want.doom == ""; want = s.wishFor(t) {
		<-t.changed
	}
	status := ended(id, model.Exited, 0, "")
	if !want.Kill {
		status = ended(id, model.Lost, model.NoCode, want.doom)
	}
	s.finish(t, s.clearUp(t, hooks, status))
}

// clearUp runs the epilog after the run's last task, and returns the status,
// made worse if that fails.
func (s *supervisor) clearUp(t *task, hooks *Hooks, status model.Status) model.Status {
	for s.hasCompany(status.ID) {
		<-t.changed
	}
	if fault := s.runHook(hooks.Epilog, "epilog", hooks.Env); fault != "" && status.Outcome != model.HostFault {
		return ended(status.ID, model.HostFault, model.NoCode, "epilog "+fault)
	}
	return status
}

// hasCompany reports whether other tasks of the same run live.
func (s *supervisor) hasCompany(id model.TaskID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attended[id.Run].tasks > 0
}

// attendance is what a run with hooks has on this host.
type attendance struct {
	hooks *task
	tasks int // the others that have not ended
}

// count keeps track of the tasks of runs with hooks, as they come and go. The
// caller holds the lock.
func (s *supervisor) count(t *task, change int) {
	id := t.status.ID
	switch run := s.attended[id.Run]; {
	case id.Step == model.HookStep && change > 0:
		s.attended[id.Run] = &attendance{hooks: t}
	case id.Step == model.HookStep:
		delete(s.attended, id.Run)
	case run != nil:
		if run.tasks += change; run.tasks == 0 {
			run.hooks.changed.ring()
		}
	}
	s.live += change
}

// inherit takes over hooks whose supervisor died before the epilog was over. A
// prolog that was cut short is not run again. The caller holds the lock.
func (s *supervisor) inherit(status model.Status, hooks *Hooks) {
	t := &task{status: status, changed: newBell()}
	if status.Phase != model.Running {
		t.condemn(supervisorDied)
	}
	s.tasks[status.ID] = t
	s.count(t, +1)
	go s.standBy(t, status.ID, hooks)
}

// checkHealth runs a health check for the agent, one at a time. While the last
// one is stuck in the kernel, as on a dead file server, it adds none to it.
func (s *supervisor) checkHealth(check *Check) (fault string) {
	s.checking.Lock()
	defer s.checking.Unlock()
	if last := s.lastCheck.Load(); last != nil && !last.over() {
		return last.overdue()
	}
	run := s.startHook(check.Hook, "health-check", check.Env)
	s.lastCheck.Store(run)
	return run.wait()
}

// abandonCheck kills a health check that would outlive the supervisor.
func (s *supervisor) abandonCheck() {
	if last := s.lastCheck.Load(); last != nil {
		s.mu.Lock()
		last.task.condemn("the supervisor is exiting")
		s.mu.Unlock()
		select {
		case <-last.done:
		case <-time.After(hookPatience):
		}
	}
}

// runHook runs a hook, if there is one, and says how it failed, if it did.
func (s *supervisor) runHook(hook Hook, kind string, env []string) (fault string) {
	if hook.Path == "" {
		return ""
	}
	return s.startHook(hook, kind, env).wait()
}
