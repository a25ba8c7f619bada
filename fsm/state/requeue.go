package state

import (
	"slices"

	"xce/fsm/model"
)

// rerun makes running and ended elements wait again. Without force, a new
// attempt starts only once the last is known to be over.
func (s *State) rerun(chosen selection, user string, force bool) *model.Error {
	runs := s.collectRuns(chosen.job.ID, chosen.elems.Without(chosen.waiting))
	for _, run := range runs {
		if host := s.unreachableHost(run); host != "" && !force {
			return refusal(model.Conflict, "job %s may still be running on %s, which is out of contact; wait for it, or add --force to risk two copies",
				chosen.job.Label(run.ID.Ref.Elem), host)
		}
	}
	states := s.statesOf(chosen.job, chosen.elems)
	if ended := chosen.elems.Without(states.waiting).Without(states.running); len(ended) > 0 {
		s.requeueEnded(chosen.job.ID, ended, states.failed.Count())
	}
	requeued := decision{model.Rerun, "", model.UserDetail("", user), user}
	for _, run := range chosen.live {
		s.editRunControl(run.ID.Ref, func(run *model.Run) {
			requeued.applyTo(run)
			run.Stopped = false
		})
		if force {
			s.abandon(run, requeued.detail)
		}
	}
	return nil
}

// unreachableHost returns a host on which a run may be going on unseen, or "".
func (s *State) unreachableHost(run *model.Run) string {
	if !run.Request.Rerunnable && !s.confirmed(run) {
		return run.Unconfirmed[0]
	}
	if isLive(run) {
		for _, share := range run.Held().Shares {
			if s.Host(share.Host).Absent {
				return share.Host
			}
		}
	}
	return ""
}

// requeueEnded puts ended elements back in the queue, with their retries restored.
func (s *State) requeueEnded(id model.JobID, elems model.Elements, failed int32) {
	for _, run := range s.collectRuns(id, elems) {
		s.editRun(run.ID.Ref, func(run *model.Run) {
			run.Disposition, run.Retried, run.Unconfirmed = model.Rerun, 0, nil
			run.FailedOn, run.FailedLaunches = nil, 0
		})
	}
	job := s.editJob(id, func(job *model.Job) {
		job.Waiting, job.Failed, job.Early = job.Waiting.Union(elems), job.Failed-failed, job.Begin > s.Now
		clearFailedLaunches(job)
		var drops []model.Drop
		for _, drop := range job.Dropped {
			if drop.Elements = drop.Elements.Without(elems); len(drop.Elements) > 0 {
				drops = append(drops, drop)
			}
		}
		job.Dropped = drops
	})
	s.addDependencies(job, elems)
}

// abandon ends a live run without waiting for its hosts. They kill its tasks
// when they hear, and take no new ones until they have.
func (s *State) abandon(run *model.Run, detail string) {
	s.editRun(run.ID.Ref, func(run *model.Run) { run.Unconfirmed, run.Busy = nil, nil })
	for _, host := range run.Allocation.Hosts() {
		tasks := slices.Collect(s.TasksOf(run.ID, host))
		if len(tasks) > 0 {
			s.editWorker(host, func(worker *model.Worker) { worker.StraysSince = s.Index })
		}
		for _, task := range tasks {
			s.endTask(task, model.Status{Outcome: model.Lost, Detail: detail})
		}
	}
}
