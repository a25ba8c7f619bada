package state

import "xce/fsm/model"

func (c *Control) holdsAsAdmin(s *State, by *model.Caller, job *model.Job) bool {
	return !c.UserHold && (s.restricts(by, job) || c.AdminHold && by.Admin)
}

// holdRuns marks what has started, so that it is held if it waits again.
func (c *Control) holdRuns(s *State, chosen selection, by *model.Caller) {
	if !c.HoldRunning {
		return
	}
	binds := c.holdsAsAdmin(s, by, chosen.job)
	for _, run := range chosen.live {
		s.editRun(run.ID.Ref, func(run *model.Run) {
			run.HoldNext, run.HoldByAdmin = true, binds || run.HoldByAdmin && (!c.UserHold || !by.Admin)
		})
	}
}

// releaseRuns undoes holdRuns where the caller may, and is refused for the rest.
func (s *State) releaseRuns(chosen selection, by *model.Caller) *model.Error {
	var locked model.Elements
	for _, run := range chosen.live {
		if run.HoldByAdmin && !by.Admin {
			locked = locked.Append(run.ID.Ref.Elem, run.ID.Ref.Elem+1)
		} else if run.HoldNext {
			s.editRun(run.ID.Ref, func(run *model.Run) { run.HoldNext, run.HoldByAdmin = false, false })
		}
	}
	if locked.Count() > 0 {
		return adminOnly(chosen.job, locked, "held", "release")
	}
	return nil
}

// heldAsTheyEnded returns those of some elements that an admin held while they ran, and that have ended since.
func (s *State) heldAsTheyEnded(job *model.Job, elems model.Elements) (held model.Elements) {
	for run := range s.Runs(job.ID, elems) {
		if run.HoldByAdmin && run.Disposition == model.Finish {
			held = held.Append(run.ID.Ref.Elem, run.ID.Ref.Elem+1)
		}
	}
	return held
}

// carryHold holds an element that waits again, if its run was marked.
func carryHold(job *model.Job, run *model.Run, elem model.Elements) {
	if run.HoldNext {
		job.Held = job.Held.Union(elem)
	}
	if r := job.Restrictions(); run.HoldByAdmin {
		r.Held = r.Held.Union(elem)
		job.Restrict(r)
	}
}
