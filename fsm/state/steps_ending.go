package state

import (
	"fmt"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

// noteExitCode records a task's exit code, and any failure, in a step that the caller stores.
func (s *State) noteExitCode(step *model.Step, rank uint32, code int32, status model.Status) {
	failure, isFailure := model.Failure{Rank: rank, Code: code}, !step.Killed
	if s.Format() >= model.Format2 {
		failure.Signaled, failure.OverMemory = status.WaitStatus&0xff != 0 && code != model.NoCode, status.Outcome == model.OverMemory
		isFailure = isFailure || !step.Aborted && code != model.NoCode
		step.Aborted = step.Aborted || status.EndsStep
	}
	if step.Code == 0 && code != 0 {
		step.Code, step.Detail, step.Signaled, step.OverMemory = code, status.Detail, failure.Signaled, failure.OverMemory
		step.Unlaunched = status.Unlaunched
	}
	if code != 0 && len(step.Shares) > 1 && isFailure {
		step.Failed = model.NoteFailure(step.Failed, failure)
	}
}

// reportsTimeout reports whether a status brings the news that a command, which is still running, has reached its time limit.
func (s *State) reportsTimeout(status model.Status) bool {
	if s.Format() < model.Format2 || status.Outcome != model.TimedOut || status.Phase != model.Running || status.ID.Step != 0 {
		return false
	}
	run := s.liveRun(status.ID.Run)
	return run != nil && run.Disposition == model.Undecided
}

func (s *State) endAsTimedOut(task *model.Task) {
	ref := task.ID.Run.Ref
	detail := fmt.Sprintf("it reached its time limit of %s", units.Duration(s.Run(ref).Request.Limit))
	s.decideOnce(ref, finishAs(model.Timeout, onHost(task.Host, detail)))
}

// KillCause says why a run's tasks are killed, if they are.
func KillCause(run *model.Run) model.KillCause {
	switch {
	case run.Reason == model.Timeout:
		return model.ByTimeLimit
	case run.Reason == model.HostLost:
		return model.ByHostLoss
	case run.Disposition != model.Rerun:
		return model.ByCancel
	case run.RequeuedBy() != "":
		return model.ByRequeue
	}
	return model.ByPreemption
}
