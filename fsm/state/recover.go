package state

import (
	"slices"

	"xce/fsm/model"
)

// IDGap is a range of job ids that a restore or a recovery skipped.
// The ids above After and up to Through are never given out, since jobs in the lost history may have had them.
// The long ids of elements are skipped in the same way.
type IDGap struct {
	Index          uint64 // 0 if it was in another cluster's log, or lost nothing
	After, Through model.JobID
}

// What a restore or recovery skips: more than is used between two backups, and little enough
// that job ids still fit the 32 bits in which other tools keep them.
const (
	skippedIDs     = 10_000_000
	skippedSerials = 1 << 24
)

// LastRestoreIndex returns the index of the latest restore or recovery in this cluster's log, or 0.
func (s *State) LastRestoreIndex() uint64 {
	if len(s.IDGaps) == 0 {
		return 0
	}
	return s.IDGaps[len(s.IDGaps)-1].Index
}

func (s *State) skipped(id model.JobID) bool {
	return slices.ContainsFunc(s.IDGaps, func(b IDGap) bool { return b.After < id && id <= b.Through })
}

// skipIDs leaves a gap after the last id that is known, and goes on from a round number.
func (s *State) skipIDs(known model.JobID) {
	s.LastJob = (max(known, s.LastJob)/skippedIDs + 2) * skippedIDs
	s.IDGaps = append(slices.Clip(s.IDGaps), IDGap{s.Index, known, s.LastJob})
}

// holdEveryJob holds whatever waits, since it may have run in the history that was lost.
func (s *State) holdEveryJob() {
	for _, job := range slices.Collect(s.UnfinishedJobs("", 0)) {
		if len(job.Waiting) > 0 {
			s.editJob(job.ID, func(job *model.Job) { job.Held = job.Waiting })
		}
	}
}

// Recover makes one controller's copy the cluster's state, after the others were lost for
// good. The copy may lack the end of the log, which workers have acted on, so
// it assumes that anything may have happened there. It is never logged.
type Recover struct{ Survivor string }

func (c *Recover) apply(s *State, by *model.Caller) Result {
	for _, run := range slices.Collect(s.LiveRuns()) {
		if run.Disposition != model.Finish && (run.Disposition != model.Undecided || run.Prologs > 0) {
			s.editRunControl(run.ID.Ref, finishAs(model.HostLost, "it was about to start, and may have, when the quorum was lost").applyTo)
		}
	}
	// A worker forgets a task whose end was logged. Told that the task has
	// started, it reports it lost, and does not start it again.
	for _, task := range slices.Collect(s.tasks.Values()) {
		started := *task
		started.Started = true
		s.putTask(&started)
	}
	// No new task gets the id of one that was placed and is not known here.
	for _, job := range slices.Collect(s.Jobs(0)) {
		s.editJob(job.ID, func(job *model.Job) { job.Placed += skippedSerials })
	}
	for _, node := range slices.Collect(s.Nodes()) {
		if node.Role == model.RoleController && node.Name != c.Survivor {
			s.applyCommand(&Remove{Name: node.Name, Force: true}, by)
		}
	}
	s.holdEveryJob()
	s.skipIDs(s.LastJob)
	return Result{}
}
