package state

import (
	"time"

	"xce/fsm/model"
)

// expiryBatch bounds the clearing up that one entry does.
const expiryBatch = 4096

// indexExpiry adds or removes the record of a finished job, or of a DONE element of an array.
func (s *State) indexExpiry(present bool, job *model.Job, ended timer) {
	weight := int64(1)
	if ended.ref.Elem == wholeJob {
		weight += failedRunsOf(job)
	}
	s.expiries.Keep(present, ended, none{})
	s.finishedByUser.keep(present, job.Request.User, ended, weight)
}

// overMaxFinished reports whether a record must go before its time.
func (s *State) overMaxFinished() bool {
	kept, most := int64(s.expiries.Len()), s.Policy.Settings.MaxFinished
	return kept > most || kept > 1 && kept+s.failedRuns > most // an array that is alone stays
}

// nextExpiry returns the record that is to go next, and when.
func (s *State) nextExpiry() (model.Ref, model.Time) {
	oldest, exists := s.expiries.First()
	// Whole seconds, so that one wake-up serves many.
	due := oldest.at.Add(s.Policy.Settings.KeepFinished + time.Second)
	switch due -= due % model.Time(time.Second); {
	case !exists:
		return model.Ref{}, model.Never
	case !s.overMaxFinished():
		return oldest.ref, due
	case s.Format() < model.Format2 || due <= s.Now:
		return oldest.ref, s.Now
	}
	return s.finishedByUser.nextToEvict().ref, s.Now
}

// noteExpiry notes which setting makes the next record go, which is of the given job.
func (s *State) noteExpiry(id model.JobID) {
	switch oldest, _ := s.expiries.First(); {
	case s.Format() < model.Format2:
	case oldest.ref.Job == id && s.Now.Sub(oldest.at) >= s.Policy.Settings.KeepFinished:
		s.ExpiredByAge = max(s.ExpiredByAge, id)
	default:
		s.ExpiredByCount = max(s.ExpiredByCount, id)
	}
}

// ExpiredBy names the setting by which a record of a job has expired, or both if it may have been either.
func (s *State) ExpiredBy(id model.JobID) string {
	switch byAge, byCount := id <= s.ExpiredByAge, id <= s.ExpiredByCount; {
	case byCount && !byAge:
		return "max_finished"
	case byAge && !byCount, s.Format() < model.Format2: // receipts store this text, so it must not change in format 1
		return "keep_finished"
	}
	return "keep_finished and max_finished"
}

// failedRunsOf counts the records of a finished array's failed elements, which go only with the array.
func failedRunsOf(job *model.Job) int64 {
	if job.Array == nil {
		return 0
	}
	failed := job.Failed
	for _, drop := range job.Dropped {
		failed -= drop.Elements.Count()
	}
	return int64(failed)
}

func (s *State) expire() {
	s.expireReceipts()
	s.expireChunks()
	if s.foldUsage() {
		s.deleteIdleAccounts()
	}
	for range expiryBatch {
		ref, due := s.nextExpiry()
		if due > s.Now {
			return
		}
		if s.noteExpiry(ref.Job); ref.Elem == wholeJob {
			s.expireJob(s.Job(ref.Job))
		} else {
			s.deleteRun(s.Run(ref))
		}
	}
}

func (s *State) expireJob(job *model.Job) {
	s.keepOutcome(job)
	for _, run := range s.collectRuns(job.ID, job.All()) {
		s.deleteRun(run)
	}
	s.putJob(job, nil)
}
