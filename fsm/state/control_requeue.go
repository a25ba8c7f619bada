package state

import "xce/fsm/model"

// requeue runs elements again. That is much like a submit, so it is held to the same rules.
func (c *Control) requeue(s *State, by *model.Caller, chosen selection) *model.Error {
	job, again := chosen.job, chosen.elems.Without(chosen.waiting)
	if s.Format() >= model.Format2 && again.Count() > 0 {
		if refused := s.admitRequeue(job, again, int64(again.Count())-int64(len(chosen.live)), by); refused != nil {
			return refused
		}
	}
	if refused := s.rerun(chosen, by.Name, c.Force); refused != nil {
		return refused
	}
	if again.Count() > 0 {
		s.endRaise(job, by)
	}
	if job.Restricted != nil {
		s.editJob(job.ID, func(job *model.Job) {
			r := job.Restrictions()
			r.Held, r.Stopped = r.Held.Without(again), r.Stopped.Without(again)
			job.Restrict(r)
		})
	}
	return nil
}

// admitRequeue checks the requeue of some elements, of which so many have ended.
func (s *State) admitRequeue(job *model.Job, elems model.Elements, ended int64, by *model.Caller) *model.Error {
	r, request := job.Restrictions(), job.Request
	if held := lockedFor(by, r.Held.Union(s.heldAsTheyEnded(job, elems)), elems); held.Count() > 0 {
		return adminOnly(job, held, "held", "requeue")
	}
	if stopped := lockedFor(by, r.Stopped, elems); stopped.Count() > 0 {
		return adminOnly(job, stopped, "stopped", "requeue")
	}
	if s.restricts(by, job) {
		return nil // an admin may be putting back what a fault has ended
	}
	if have, most := s.userJobs.Get(request.User), s.Policy.Settings.MaxUserJobs; job.Finished() && have >= most {
		return refusal(model.Conflict, "%s has %d unfinished jobs, and max_user_jobs is %d; wait for some to end", request.User, have, most)
	}
	if queue := s.Policy.Queue(request.Queue); queue != nil {
		if ended > 0 && queue.Closed {
			return refusal(model.Conflict, "queue %q is closed, so job %d cannot go back to it; ask an admin to open it", queue.Name, job.ID)
		}
		refused := mayUse(queue, by)
		if refused == nil {
			refused = withinQueue(request, queue)
		}
		if refused != nil {
			return refusal(refused.Kind, "job %d cannot be requeued: %s", job.ID, refused.Message)
		}
	}
	return s.admitPending(request, nil, ended)
}

// mustYield reports whether a run that its owner has requeued pauses before it is in line again. It keeps
// its age, so it could otherwise take back at once what it has freed, and hold that past any time limit.
func (s *State) mustYield(run *model.Run) bool {
	return run.Disposition == model.Rerun && s.Format() >= model.Format2 && run.RequeuedBy() == run.Request.User && run.EndedBy != "" && s.othersWait(run.Request.UID)
}

func (s *State) othersWait(uid uint32) bool {
	for group := range s.ClassGroups() {
		if group.Request.UID != uid {
			return true
		}
	}
	return false
}

func mayUse(queue *model.Queue, by *model.Caller) *model.Error {
	if queue.Allowed.Empty() || queue.Allowed.Include(by.Name, by.Groups) || by.Admin {
		return nil
	}
	return refusal(model.Forbidden, "%s may not use queue %q; see who may with xce queue show %s", by.Name, queue.Name, queue.Name)
}
