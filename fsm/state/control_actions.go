package state

import (
	"cmp"
	"slices"

	"xce/fsm/model"
)

// maxSignals bounds the signals that one run, or one waiting job, is sent.
const maxSignals = 1000

func (c *Control) act(s *State, by *model.Caller, chosen selection) *model.Error {
	switch {
	case c.Action == model.ActionKill:
		s.kill(chosen, by.Name)
		return nil
	case c.Action == model.ActionRequeue:
		return c.requeue(s, by, chosen)
	case len(chosen.waiting)+len(chosen.live) == 0:
		return refusal(model.Conflict, "job %.60s has already ended", chosen.target)
	case c.leavesRunsAlone() && len(chosen.waiting) == 0:
		return refusal(model.Conflict, "job %.60s has already started; use xce job stop to pause it", chosen.target)
	case c.Action == model.ActionSignal:
		return s.signal(chosen, c.Signal)
	}
	switch c.Action {
	case model.ActionHold:
		s.holdElements(chosen, by, c)
		c.holdRuns(s, chosen, by)
	case model.ActionRelease:
		return cmp.Or(s.release(chosen, by), s.releaseRuns(chosen, by))
	case model.ActionStop:
		s.stop(chosen, by)
	case model.ActionResume:
		return s.resume(chosen, by)
	}
	return nil
}

func (s *State) holdElements(chosen selection, by *model.Caller, c *Control) {
	s.editJob(chosen.job.ID, func(job *model.Job) {
		job.Held = job.Held.Union(chosen.waiting)
		switch r := job.Restrictions(); {
		case c.UserHold && by.Admin:
			r.Held = r.Held.Without(chosen.waiting)
			job.Restrict(r)
		case c.holdsAsAdmin(s, by, job):
			r.Held = r.Held.Union(chosen.waiting)
			job.Restrict(r)
		}
	})
}

// release frees what the caller may, and is refused for the rest.
func (s *State) release(chosen selection, by *model.Caller) *model.Error {
	r := chosen.job.Restrictions()
	locked := lockedFor(by, r.Held, chosen.waiting)
	freed := chosen.waiting.Without(locked)
	r.Held = r.Held.Without(freed)
	s.editJob(chosen.job.ID, func(job *model.Job) {
		job.Held = job.Held.Without(freed)
		job.Restrict(r)
	})
	if len(s.IDGaps) > 0 && (locked.Count() == 0 || freed.Count() > 0) {
		s.evaluateAll(chosen.job, chosen.job.Waiting) // a restore may have left some open
	}
	if locked.Count() > 0 {
		return adminOnly(chosen.job, locked, "held", "release")
	}
	return nil
}

func (s *State) stop(chosen selection, by *model.Caller) {
	binds := s.restricts(by, chosen.job)
	s.editJob(chosen.job.ID, func(job *model.Job) {
		job.Stopped = job.Stopped.Union(chosen.waiting)
		if r := job.Restrictions(); binds {
			r.Stopped = r.Stopped.Union(chosen.unfinished())
			job.Restrict(r)
		}
	})
	for _, run := range chosen.live {
		s.editRunControl(run.ID.Ref, func(run *model.Run) {
			run.StopCounts = !binds && !chosen.job.ByAdmin(run.ID.Ref.Elem) && s.countsStops(run)
			run.Stopped = true
		})
	}
}

// countsStops reports whether all of a run's hosts can keep its time limit while it is frozen.
func (s *State) countsStops(run *model.Run) bool {
	return s.Format() >= model.Format2 &&
		!slices.ContainsFunc(run.Held().Shares, func(share model.Share) bool { return s.Host(share.Host).Format < model.Format2 })
}

// resume frees what the caller may, and is refused for the rest.
func (s *State) resume(chosen selection, by *model.Caller) *model.Error {
	r, elems := chosen.job.Restrictions(), chosen.unfinished()
	locked := lockedFor(by, r.Stopped, elems)
	freed := elems.Without(locked)
	r.Stopped = r.Stopped.Without(freed)
	s.editJob(chosen.job.ID, func(job *model.Job) {
		job.Stopped = job.Stopped.Without(freed)
		job.Restrict(r)
	})
	for _, run := range chosen.live {
		if freed.Has(run.ID.Ref.Elem) {
			s.editRunControl(run.ID.Ref, func(run *model.Run) { run.Stopped, run.StopCounts = false, false })
		}
	}
	if locked.Count() > 0 {
		return adminOnly(chosen.job, locked, "stopped", "resume")
	}
	return nil
}

// unfinished returns the chosen elements that wait or run.
func (c *selection) unfinished() model.Elements {
	var running model.Elements
	for _, run := range c.live {
		running = running.Append(run.ID.Ref.Elem, run.ID.Ref.Elem+1)
	}
	return running.Union(c.waiting)
}

func (s *State) kill(chosen selection, user string) {
	killed := killedBy(user)
	s.drop(chosen.job.ID, chosen.waiting, killed)
	for _, run := range chosen.live {
		if run.Disposition != model.Finish {
			s.editRunControl(run.ID.Ref, killed.applyTo)
		}
	}
}

func (s *State) signal(chosen selection, signal int32) *model.Error {
	if len(chosen.job.Signals) >= maxSignals ||
		slices.ContainsFunc(chosen.live, func(run *model.Run) bool { return len(run.Signals) >= maxSignals }) {
		return refusal(model.Conflict, "job %.60s has been sent %d signals, which is the limit", chosen.target, maxSignals)
	}
	if len(chosen.waiting) > 0 {
		s.editJob(chosen.job.ID, func(job *model.Job) { s.queueSignal(job, chosen.waiting, signal) })
	}
	for _, run := range chosen.live {
		s.editRunControl(run.ID.Ref, func(run *model.Run) { run.Signals = append(slices.Clip(run.Signals), signal) })
	}
	return nil
}
