package state

import (
	"fmt"
	"slices"
	"time"

	"xce/fsm/model"
)

// A retry waits this long, and twice as long each time after.
const (
	firstBackOff   = time.Second
	longestBackOff = 5 * time.Minute
)

// CannotLaunch begins the reason for draining a faulty worker. Its own words follow.
const CannotLaunch = "cannot launch: "

// decide gives a live run its fate, which kills whatever tasks it still has.
// The first cause stands: the deaths that it brings about are not new causes.
func (s *State) decide(ref model.Ref, fate model.Fate, reason model.Reason, detail string) {
	if s.Run(ref).Fate == model.Undecided {
		s.overrule(ref, fate, reason, detail)
	}
}

func (s *State) overrule(ref model.Ref, fate model.Fate, reason model.Reason, detail string) {
	s.steer(ref, func(run *model.Run) { run.Fate, run.Reason, run.Detail = fate, reason, detail })
}

// decideLost gives a run the fate of having lost a part.
func (s *State) decideLost(run *model.Run, detail string) {
	s.decide(run.ID.Ref, model.Withdraw, model.HostLost, detail)
}

// endTask records a task's end, draws the consequences for its run, and ends
// the run with its last task.
func (s *State) endTask(task *model.Task, status model.Status) {
	ref := task.ID.Run.Ref
	s.tasks.delete(taskKey{task.Host, task.ID})
	s.touch(task.Host)

	code, ran := status.Code, true
	switch status.Outcome {
	case model.Lost:
		code = model.NoCode
	case model.HostFault, model.Forestalled:
		code, ran = model.NoCode, false
	}
	if task.ID.Step == model.HookStep || s.Run(ref).Prologs > 0 {
		ran = false
	}
	step := *s.Step(ref, task.ID.Step)
	if step.Code == 0 && code != 0 {
		step.Code, step.Detail = code, status.Detail
	}
	if code != 0 && len(step.Shares) > 1 && !step.Killed {
		step.Failed = model.NoteFailure(step.Failed, model.Failure{Rank: task.ID.Rank, Code: code})
	}
	if step.Live--; step.Live == 0 {
		step.Ended, step.Launch = s.Now, nil
	}
	if s.putStep(&step); step.Live == 0 && step.Number == model.HookStep {
		s.steps.delete(stepKey{ref, step.Number})
	}
	run := s.editRun(ref, func(run *model.Run) {
		run.Live, run.Ran = run.Live-1, run.Ran || ran
		if held := step.Terms.Held; held > 0 {
			run.Busy = model.Occupy(run.Busy, run.Allocation, step.Shares[task.ID.Rank:][:1], -held)
		}
		run.Used = model.Consumption{PeakMem: max(run.Used.PeakMem, status.Used.PeakMem), CPU: run.Used.CPU + status.Used.CPU}
	})

	if code != 0 && step.Terms.FailFast && step.Live > 0 && !step.Killed {
		s.killStep(run, step)
	}
	s.judgeTask(run, task, status)
	if step.Number == 0 && step.Live == 0 {
		s.decide(ref, model.Finish, "", "")
	}
	if run.Live == 0 {
		s.endRun(ref)
	}
}

// judgeTask decides the run's fate if the way in which one task ended does. A
// task of a later step answers to whoever started it, unless the job as a
// whole lost a host or overran its memory.
func (s *State) judgeTask(run *model.Run, task *model.Task, status model.Status) {
	ref, detail := run.ID.Ref, status.Detail
	if detail != "" {
		detail = fmt.Sprintf("on %s: %s", task.Host, detail)
	}
	switch {
	case task.ID.Step == model.HookStep:
		s.judgeHooks(run, task.Host, status)
	case status.Outcome == model.Lost:
		s.decideLost(run, detail)
	case status.Outcome == model.OverMemory:
		s.decide(ref, model.Finish, model.OutOfMemory, detail)
	case task.ID.Step > 0:
	case status.Outcome == model.TimedOut:
		s.decide(ref, model.Finish, model.Timeout, detail)
	case status.Outcome == model.Unlaunched:
		s.decide(ref, model.Finish, model.LaunchFailed, detail)
	case status.Outcome == model.HostFault:
		s.decide(ref, model.Withdraw, model.LaunchFailed, detail)
	case status.Outcome == model.Forestalled:
		s.decideLost(run, detail)
	case s.Job(ref.Job).KeepGoing && s.Step(ref, 0).Live > 0:
	case s.Step(ref, 0).Code != 0:
		if step := s.Step(ref, 0); detail == "" && len(step.Failed) > 0 {
			first := step.Failed[0]
			detail = fmt.Sprintf("rank %d on %s exited with %d", first.Rank, run.Allocation.Shares[step.Shares[first.Rank]].Host, first.Code)
		}
		fate := model.Finish
		if run.Retried < s.Job(ref.Job).Retries {
			fate = model.Retry
		}
		s.decide(ref, fate, model.Failed, detail)
	}
}

// endRun frees what a run held, and carries out its fate.
func (s *State) endRun(ref model.Ref) {
	old := s.Run(ref)
	var lesson time.Duration
	if old.Fate == model.Finish && old.Ran {
		lesson = max(old.RunTime(s.Now), 1)
	}
	s.remember(old.Request, lesson)
	run := s.steer(ref, func(run *model.Run) {
		run.Ended, run.Code = s.Now, s.Step(ref, 0).Code
		switch {
		case run.Fate == model.Finish:
		case !run.Request.Rerunnable && !s.confirmed(run):
			// It may still be running somewhere, so it must not start again.
			run.Fate, run.Reason = model.Finish, model.HostLost
			run.Detail = fmt.Sprintf("%s never confirmed its end", run.Unconfirmed[0])
		case run.Fate == model.Withdraw && run.Ran && !run.Request.Rerunnable:
			run.Fate = model.Finish
		case run.Fate == model.Retry:
			run.NotBefore = s.Now.Add(min(firstBackOff<<min(run.Retried, 16), longestBackOff))
			run.Retried++
		case !run.Ran:
			run.Attempt--
		}
	})
	elem := model.Only(ref.Elem)
	s.editJob(ref.Job, func(job *model.Job) {
		job.Running--
		if run.Fate != model.Finish {
			rejoinQueue(job, run, elem)
		} else if run.Reason != "" {
			job.Failed++
		}
	})
	s.news = append(s.news, news{ref.Job, elem})
}

// rejoinQueue makes an element wait again, with the controls that its run could not obey.
func rejoinQueue(job *model.Job, run *model.Run, elem model.Elements) {
	job.Waiting = job.Waiting.Union(elem)
	if run.NotBefore != 0 {
		job.Delayed = job.Delayed.Union(elem)
	}
	if run.Stopped {
		job.Stopped = job.Stopped.Union(elem)
	}
	if !run.Ran {
		for _, signal := range run.Signals {
			job.Signals = append(slices.Clip(job.Signals), model.QueuedSignal{Elements: elem, Signal: signal})
		}
	}
}

// confirmed reports whether every host that was given up on while it had tasks
// of a run has since shown that they are gone.
func (s *State) confirmed(run *model.Run) bool {
	return !slices.ContainsFunc(run.Unconfirmed, func(name string) bool {
		host := s.Host(name)
		return host == nil || host.Joined > run.Started || host.Doubt != 0
	})
}
