package state

import (
	"slices"

	"xce/fsm/model"
)

// maxSignals bounds the signals that one run, or one waiting job, is sent.
const maxSignals = 1000

func (c *Control) act(s *State, by *model.Caller, chosen selection) *model.Error {
	switch {
	case c.Action == model.ActionKill:
		s.kill(chosen, KilledBy+by.Name)
		return nil
	case c.Action == model.ActionRequeue:
		return s.rerun(chosen, RequeuedBy+by.Name, c.Force)
	case len(chosen.waiting)+len(chosen.live) == 0:
		return refusal(model.Conflict, "job %.60s has already ended", chosen.target)
	case c.Action == model.ActionHold && len(chosen.waiting) == 0:
		return refusal(model.Conflict, "job %.60s has already started; use xce job stop to pause it", chosen.target)
	case c.Action == model.ActionSignal:
		return s.signal(chosen, c.Signal)
	}
	s.editJob(chosen.job.ID, func(job *model.Job) {
		switch c.Action {
		case model.ActionHold:
			job.Held = job.Held.Union(chosen.waiting)
		case model.ActionRelease:
			job.Held = job.Held.Without(chosen.waiting)
		case model.ActionStop:
			job.Stopped = job.Stopped.Union(chosen.waiting)
		case model.ActionResume:
			job.Stopped = job.Stopped.Without(chosen.waiting)
		}
	})
	if c.Action == model.ActionRelease && len(s.Breaks) > 0 {
		s.rejudge(chosen.job)
	}
	if c.Action == model.ActionStop || c.Action == model.ActionResume {
		for _, run := range chosen.live {
			s.steer(run.ID.Ref, func(run *model.Run) { run.Stopped = c.Action == model.ActionStop })
		}
	}
	return nil
}

func (s *State) kill(chosen selection, detail string) {
	s.drop(chosen.job.ID, chosen.waiting, model.Killed, detail)
	for _, run := range chosen.live {
		if run.Fate != model.Finish {
			s.overrule(run.ID.Ref, model.Killed, detail)
		}
	}
}

func (s *State) signal(chosen selection, signal int32) *model.Error {
	if len(chosen.job.Signals) >= maxSignals ||
		slices.ContainsFunc(chosen.live, func(run *model.Run) bool { return len(run.Signals) >= maxSignals }) {
		return refusal(model.Conflict, "job %.60s has been sent %d signals, which is the limit", chosen.target, maxSignals)
	}
	if len(chosen.waiting) > 0 {
		s.editJob(chosen.job.ID, func(job *model.Job) {
			job.Signals = append(slices.Clip(job.Signals), model.QueuedSignal{Elements: chosen.waiting, Signal: signal})
		})
	}
	for _, run := range chosen.live {
		s.steer(run.ID.Ref, func(run *model.Run) { run.Signals = append(slices.Clip(run.Signals), signal) })
	}
	return nil
}
