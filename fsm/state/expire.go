package state

import (
	"time"

	"xce/fsm/model"
)

// expiryBatch bounds the clearing up that one entry does.
const expiryBatch = 4096

// nextExpiry returns the oldest record of a finished job, or of a DONE element
// of an array, and when it is to go.
func (s *State) nextExpiry() (model.Ref, model.Time) {
	oldest, exists := s.expiries.first()
	switch kept, most := int64(s.expiries.len()), s.Policy.Settings.MaxFinished; {
	case !exists:
		return model.Ref{}, model.Never
	case kept > most, kept > 1 && kept+s.failedRuns > most: // no array pushes itself out
		return oldest.ref, s.Now
	}
	// Whole seconds, so that one wake-up serves many.
	due := oldest.at.Add(s.Policy.Settings.KeepFinished + time.Second)
	return oldest.ref, due - due%model.Time(time.Second)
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
	s.expirePieces()
	if s.foldUsage() {
		s.forgetIdleAccounts()
	}
	for range expiryBatch {
		switch ref, due := s.nextExpiry(); {
		case due > s.Now:
			return
		case ref.Elem == wholeJob:
			s.expireJob(s.Job(ref.Job))
		default:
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
