package state

import (
	"iter"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// JobScan chooses the jobs that ScanJobs yields, and their order.
type JobScan struct {
	User     string // if set, only this user's unfinished jobs; finished ones are not indexed by user, and are not filtered
	Finished bool   // include finished jobs
	Downward bool   // by falling id
	From     model.JobID
}

// Jobs yields all jobs by id, from the given one on.
func (s *State) Jobs(from model.JobID) iter.Seq[*model.Job] {
	return s.ScanJobs(JobScan{Finished: true, From: from})
}

// UnfinishedJobs yields by id, from the given one on, the unfinished jobs of a
// user or, for "", of everyone.
func (s *State) UnfinishedJobs(user string, from model.JobID) iter.Seq[*model.Job] {
	return s.ScanJobs(JobScan{User: user, From: from})
}

// ScanJobs yields jobs by id, merging the unfinished and the finished.
func (s *State) ScanJobs(scan JobScan) iter.Seq[*model.Job] {
	unfinished := func(yield func(*model.Job) bool) {
		if scan.User == "" {
			cow.Walk(&s.unfinished, scan.From, scan.Downward, func(_ model.JobID, job *model.Job) bool { return yield(job) })
			return
		}
		cow.Walk(&s.byUser, userJob{scan.User, scan.From}, scan.Downward, func(key userJob, _ none) bool {
			return key.user == scan.User && yield(s.unfinished.Get(key.job))
		})
	}
	if !scan.Finished {
		return unfinished
	}
	return func(yield func(*model.Job) bool) {
		next, stop := iter.Pull(unfinished)
		defer stop()
		job, more := next()
		wanted := true
		cow.Walk(&s.finished, scan.From, scan.Downward, func(id model.JobID, finished *model.Job) bool {
			for ; wanted && more && (job.ID < id) != scan.Downward; job, more = next() {
				wanted = yield(job)
			}
			wanted = wanted && yield(finished)
			return wanted
		})
		for wanted && more && yield(job) {
			job, more = next()
		}
	}
}
