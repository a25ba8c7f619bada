package supervisor

import (
	"errors"
	"fmt"
	"log"
	"syscall"

	"xce/fsm/model"
)

// task is what a task's goroutine shares with the rest, under the supervisor's lock.
type task struct {
	status model.Status
	leased bool
	wish
	changed   bell // the wish
	committed bool // its start is marked, and can no longer be called off
}

// wish is what should become of a task.
type wish struct {
	model.Control
	doom string // why it must die at once, if it must
}

func (t *task) steer(control model.Control) {
	control.Kill = control.Kill || t.Kill
	if len(control.Signals) < len(t.Signals) {
		control.Signals = t.Signals
	}
	t.Control = control
	t.changed.ring()
}

func (t *task) condemn(why string) {
	if t.doom == "" {
		t.doom = why
		t.changed.ring()
	}
}

func (s *supervisor) wishFor(t *task) wish {
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.wish
}

// start takes on a new task. The caller holds the lock.
func (s *supervisor) start(p Process) {
	t := &task{leased: p.Leased, wish: wish{Control: p.Control}, changed: newBell()}
	if p.Leased && !s.leaseValid() {
		t.condemn("it has no lease")
	}
	s.tasks[p.ID] = t
	s.publish(t, model.Status{ID: p.ID, Phase: model.Starting})
	s.count(t, +1)
	if p.Hooks != nil {
		go s.attend(t, p.ID, p.Hooks)
		return
	}
	var attached *stream
	if p.Attach {
		attached = s.newStream(p.ID)
	}
	go s.run(t, &p, attached)
}

// run is a task's life.
func (s *supervisor) run(t *task, p *Process, attached *stream) {
	id := p.ID
	var status model.Status
	if f, err := s.launch(t, p, attached); err != nil {
		status = unstarted(id, err)
	} else {
		s.mu.Lock()
		s.publish(t, model.Status{ID: id, Phase: model.Running})
		s.mu.Unlock()
		status = s.watch(t, f)
	}
	if attached != nil {
		if err := attached.finish(); err != nil && status.Detail == "" {
			status.Detail = err.Error()
		}
	}
	s.finish(t, status)
}

func (s *supervisor) finish(t *task, status model.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.spool.record(status); err != nil && status.Outcome != model.HostFault {
		log.Printf("cannot mark the end of %s: %v", status.ID, cause(err))
	}
	s.publish(t, status)
	if s.count(t, -1); s.live == 0 && (s.agent == nil || s.closing) {
		s.idle.ring()
	}
}

// errSuspended puts a launch off until the task is resumed.
var errSuspended = errors.New("suspended")

// launch returns once the task runs or never will. It does not wait for a hung
// launch that has been called off: that one cleans up after itself.
func (s *supervisor) launch(t *task, p *Process, attached *stream) (*family, error) {
	type result struct {
		*family
		err error
	}
	var pending chan result // nil between attempts
	for {
		s.mu.Lock()
		err := s.objection(t)
		s.mu.Unlock()
		switch {
		case err == nil && pending == nil:
			done := make(chan result, 1)
			s.launcher.do(func() {
				f, err := s.spawn(t, p, attached)
				done <- result{f, err}
			})
			pending = done
		case err != nil && !errors.Is(err, errSuspended):
			return nil, err
		}
		select {
		case <-t.changed:
		case r := <-pending:
			if !errors.Is(r.err, errSuspended) {
				return r.family, r.err
			}
			pending = nil
		}
	}
}

// objection says why a task may not start now. Only errSuspended ever passes.
// The caller holds the lock.
func (s *supervisor) objection(t *task) error {
	if t.leased {
		s.enforceLease()
	}
	switch {
	case t.committed:
		return nil
	case t.Kill:
		return &failure{outcome: model.Forestalled, code: model.NoCode, detail: "it was killed before it started"}
	case t.doom != "":
		return &failure{outcome: model.Forestalled, code: model.NoCode, detail: "it was not started, because " + t.doom}
	case t.Suspend:
		return errSuspended
	}
	return nil
}

// commit is the point of no return: whatever comes later finds a process.
func (s *supervisor) commit(t *task) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.objection(t)
	if err == nil {
		err = s.spool.markStart(t.status.ID)
	}
	t.committed = err == nil
	return err
}

// failure is a reason for not starting that is not the host's fault. Any other
// error in a launch is.
type failure struct {
	outcome model.Outcome
	code    int32
	detail  string
}

func (f *failure) Error() string { return f.detail }

// Exit statuses for a command that did not start, as shells have them.
const (
	codeCannotRun = 126
	codeNotFound  = 127
)

// blame describes an error from something that the job asked for. It is the
// job's fault unless the host has run out of something. EAGAIN may be the user's
// own limit on processes, which must not drain one host after another.
func blame(err error, format string, args ...any) error {
	detail := fmt.Sprintf("%s: %v", fmt.Sprintf(format, args...), cause(err))
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE:
		return errors.New(detail)
	case syscall.ENOENT, syscall.ENOTDIR:
		return &failure{model.Unlaunched, codeNotFound, detail}
	}
	return &failure{model.Unlaunched, codeCannotRun, detail}
}

func unstarted(id model.TaskID, err error) model.Status {
	if f, ok := errors.AsType[*failure](err); ok {
		return ended(id, f.outcome, f.code, f.detail)
	}
	return ended(id, model.HostFault, model.NoCode, err.Error())
}

func ended(id model.TaskID, outcome model.Outcome, code int32, detail string) model.Status {
	return model.Status{ID: id, Phase: model.Ended, Outcome: outcome, Code: code, Detail: detail}
}
