package state

import (
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

// locksAgainstOwner reports whether a job's owner may not undo what the caller does. That is so if the caller is an
// admin and not the owner.
func (s *State) locksAgainstOwner(by *model.Caller, job *model.Job) bool {
	return by.Admin && by.UID != job.Request.UID && s.Format() >= model.Format2
}

// lockedElements returns the elements that are marked as held or stopped by an admin, or none if the caller is an admin.
func lockedElements(by *model.Caller, marked, elems model.Elements) model.Elements {
	if by.Admin {
		return nil
	}
	return elems.Intersect(marked)
}

// editLocks changes the admin locks of a job that is being edited.
func editLocks(job *model.Job, edit func(*model.AdminLocks)) {
	locks := job.AdminLocks()
	edit(&locks)
	job.SetAdminLocks(locks)
}

// refuseAsAdminOnly returns the refusal for elements that an admin has locked, or nil if there are none.
func refuseAsAdminOnly(job *model.Job, elems model.Elements, done, undo string) *model.Error {
	if len(elems) == 0 {
		return nil
	}
	id := job.ID.String()
	if job.Array != nil && elems.Count() < job.Array.Size() {
		id += "_[" + job.Array.Format(elems) + "]"
	}
	return refusal(model.Forbidden, "an admin has %s job %.60s, so only an admin may %s it", done, id, undo)
}

// checkRestrictions refuses a change that would undo an admin's. Spec is the job's with the change made.
func (c *Modify) checkRestrictions(s *State, job *model.Job, spec *model.Spec, elems model.Elements) *model.Error {
	r, old, request := job.AdminLocks(), job.Request, spec.Request
	refuse := func(format string, args ...any) *model.Error {
		return refusal(model.Forbidden, "an admin has "+format+", and only an admin may undo that", args...)
	}
	switch moved := request.Queue != old.Queue; {
	case r.MaxPriority != nil && (request.Priority > *r.MaxPriority || moved && s.outranks(request.Queue, old.Queue)):
		return refuse("lowered the priority of job %d to %d", job.ID, *r.MaxPriority)
	case r.QueueLocked && moved && s.Policy.Queue(old.Queue) != nil:
		return refuse("moved job %d to queue %s", job.ID, old.Queue)
	case r.ProjectLocked && request.Project != old.Project:
		return refuse("moved job %d to project %q", job.ID, old.Project)
	case spec.Begin < min(r.NotBefore, job.Begin) && r.NotBefore > s.Now:
		return refuse("put job %d off until %s", job.ID, r.NotBefore.Wall().Format(time.RFC3339))
	case c.Change.Throttle != nil && exceeds(*c.Change.Throttle, r.MaxThrottle):
		return refuse("throttled job %d to %d at once", job.ID, r.MaxThrottle)
	}
	for _, capped := range r.TimeLimitCaps {
		if c.Limit != nil && exceeds(*c.Limit, capped.Limit) && capped.Elements.Intersect(elems).Count() > 0 {
			return refuse("cut the time limit of job %.60s to %s", c.Target, units.Duration(capped.Limit))
		}
	}
	return nil
}

// exceeds reports whether bound a is looser than bound b, where 0 means no bound.
func exceeds[N int32 | time.Duration](a, b N) bool { return b != 0 && (a == 0 || a > b) }

func (s *State) outranks(queue, other string) bool {
	a, b := s.Policy.Queue(queue), s.Policy.Queue(other)
	return a != nil && b != nil && a.Priority > b.Priority
}

// restrictions returns the job's locks after an admin's change. A value that the admin tightens becomes a bound for the
// owner. One that the admin loosens moves that bound, or removes it if the value returns to its default.
func (c *Modify) restrictions(s *State, job *model.Job, spec *model.Spec, elems model.Elements, running []*model.Run, locks bool) model.AdminLocks {
	r, change, old, request := job.AdminLocks(), &c.Change, job.Request, spec.Request
	if change.Priority != nil {
		if r.MaxPriority = nil; locks && request.Priority < max(old.Priority, 0) {
			r.MaxPriority = change.Priority
		}
	}
	if request.Queue != old.Queue {
		r.QueueLocked = locks && !s.outranks(request.Queue, old.Queue)
	}
	if request.Project != old.Project {
		r.ProjectLocked = locks
	}
	if change.Begin != nil {
		later := spec.Begin > job.Begin || r.NotBefore != 0
		if r.NotBefore = 0; locks && later && spec.Begin > s.Now {
			r.NotBefore = spec.Begin
		}
	}
	if change.Throttle != nil {
		lower := exceeds(job.Array.Throttle, *change.Throttle) || r.MaxThrottle != 0
		if r.MaxThrottle = 0; locks && lower {
			r.MaxThrottle = *change.Throttle
		}
	}
	if c.Limit != nil {
		shorter := exceeds(old.Limit, *c.Limit) || slices.ContainsFunc(running, func(run *model.Run) bool { return exceeds(run.Request.Limit, *c.Limit) })
		r.TimeLimitCaps = updateTimeLimitCaps(r.TimeLimitCaps, elems, *c.Limit, locks, shorter)
	}
	return r
}

// updateTimeLimitCaps returns the caps after an admin has set the time limit of some elements. It caps those that had a
// cap, and all of them if the new limit is shorter.
func updateTimeLimitCaps(caps []model.TimeLimitCap, elems model.Elements, limit time.Duration, locks, shorter bool) (out []model.TimeLimitCap) {
	var bound model.Elements
	if shorter {
		bound = elems
	}
	for _, capped := range caps {
		bound = bound.Union(capped.Elements.Intersect(elems))
		if capped.Elements = capped.Elements.Without(elems); capped.Elements.Count() > 0 {
			out = append(out, capped)
		}
	}
	if !locks || limit == 0 || bound.Count() == 0 {
		return out
	}
	if i := slices.IndexFunc(out, func(capped model.TimeLimitCap) bool { return capped.Limit == limit }); i >= 0 {
		out[i].Elements = out[i].Elements.Union(bound)
		return out
	}
	return append(out, model.TimeLimitCap{Elements: bound, Limit: limit})
}
