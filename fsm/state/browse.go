package state

import (
	"iter"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// Browse chooses the jobs that State.Browse yields, and their order.
type Browse struct {
	User     string // narrows the unfinished jobs; finished ones have no such index
	Finished bool   // those too
	Downward bool
	From     model.JobID
}

// Jobs yields all jobs by id, from the given one on.
func (s *State) Jobs(from model.JobID) iter.Seq[*model.Job] {
	return s.Browse(Browse{Finished: true, From: from})
}

// UnfinishedJobs yields by id, from the given one on, the unfinished jobs of a
// user or, for "", of everyone.
func (s *State) UnfinishedJobs(user string, from model.JobID) iter.Seq[*model.Job] {
	return s.Browse(Browse{User: user, From: from})
}

// Browse yields jobs by id.
func (s *State) Browse(b Browse) iter.Seq[*model.Job] {
	unfinished := func(yield func(*model.Job) bool) {
		if b.User == "" {
			cow.Walk(&s.unfinished, b.From, b.Downward, func(_ model.JobID, job *model.Job) bool { return yield(job) })
			return
		}
		cow.Walk(&s.byUser, userJob{b.User, b.From}, b.Downward, func(key userJob, _ none) bool {
			return key.user == b.User && yield(s.unfinished.Get(key.job))
		})
	}
	if !b.Finished {
		return unfinished
	}
	return func(yield func(*model.Job) bool) {
		next, stop := iter.Pull(unfinished)
		defer stop()
		job, more := next()
		going := true
		cow.Walk(&s.finished, b.From, b.Downward, func(id model.JobID, finished *model.Job) bool {
			for ; going && more && (job.ID < id) != b.Downward; job, more = next() {
				going = yield(job)
			}
			going = going && yield(finished)
			return going
		})
		for going && more && yield(job) {
			job, more = next()
		}
	}
}
