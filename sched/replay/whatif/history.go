package whatif

import (
	"cmp"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// defaultGuess is the run time of a job with no limit, if no job at all ran to its end.
const defaultGuess = time.Minute

// history is what a recording shows of how long jobs take, and how they end.
type history struct {
	attempts  map[model.Ref][]*attempt
	atLeast   map[model.Ref]time.Duration // a lower bound on the run time, for runs that were evicted or outlast the recording
	decidedAt map[model.RunID]model.Time  // when it was decided that a live run must end
	evicted   map[model.RunID]bool
	guessed   map[model.Ref]bool // the elements whose run time had to be guessed

	// Mean run times of the runs that ended by themselves.
	byJob  map[model.JobID]mean
	byUser map[string]mean
	all    mean
}

// attempt is a recorded run. If until is set, a kill or a lost host ended it at that time; otherwise it ended by itself.
type attempt struct {
	runResult
	until model.Time
}

type mean struct {
	value time.Duration
	count int64
}

func (m mean) with(d time.Duration) mean {
	return mean{m.value + (d-m.value)/time.Duration(m.count+1), m.count + 1}
}

func newHistory() *history {
	return &history{
		attempts: map[model.Ref][]*attempt{}, atLeast: map[model.Ref]time.Duration{},
		decidedAt: map[model.RunID]model.Time{}, evicted: map[model.RunID]bool{}, guessed: map[model.Ref]bool{},
		byJob: map[model.JobID]mean{}, byUser: map[string]mean{},
	}
}

func (h *history) noteEvictions(plan *state.Schedule) {
	for _, id := range plan.Evict {
		h.evicted[id] = true
	}
}

// noteRun is called for every change to a recorded run.
func (h *history) noteRun(run *model.Run, now model.Time) {
	if run.Disposition != model.Undecided && h.decidedAt[run.ID] == 0 {
		h.decidedAt[run.ID] = now
	}
	if run.Ended == 0 {
		return
	}
	ref, decidedAt := run.ID.Ref, h.decidedAt[run.ID]
	delete(h.decidedAt, run.ID)
	a := &attempt{runResult: runResult{runTime: run.Elapsed, outcome: model.Exited, code: run.Code, recordedLimit: run.Request.Limit}}
	switch {
	case run.Disposition == model.RerunIfUnstarted:
		return // its host failed before it started, and it waits again
	case run.Disposition == model.Rerun && h.evicted[run.ID]:
		h.noteUnfinished(run, now)
		return
	case run.Disposition == model.Rerun, run.Reason == model.Killed:
		a.until, a.code = decidedAt, killedCode
	case run.Reason == model.HostLost:
		a.until, a.outcome = decidedAt, model.Lost
	case run.Reason == model.Timeout:
		a.outcome = model.TimedOut
	case run.Reason == model.OutOfMemory:
		a.outcome = model.OverMemory
	case run.Reason == model.LaunchFailed:
		a.outcome = model.JobFault
	}
	h.attempts[ref] = append(h.attempts[ref], a)
	if user := run.Request.User; a.until == 0 {
		h.byJob[ref.Job], h.byUser[user], h.all = h.byJob[ref.Job].with(a.runTime), h.byUser[user].with(a.runTime), h.all.with(a.runTime)
	}
}

// noteUnfinished records a run's time so far as a lower bound, since the recording does not show it finishing.
func (h *history) noteUnfinished(run *model.Run, now model.Time) {
	h.atLeast[run.ID.Ref] = max(h.atLeast[run.ID.Ref], run.RunTime(now))
}

// runResult returns how a simulated run ends: like the element's first recorded attempt that has not been used yet.
// Further runs repeat the last attempt, and with none the run time is guessed.
func (h *history) runResult(run *model.Run, now model.Time) *runResult {
	attempts := h.attempts[run.ID.Ref]
	for i, a := range attempts {
		switch {
		case a.until > now:
			// It lasts until just after the recorded kill or loss, which the simulation replays.
			return &runResult{runTime: run.RunTime(now) + a.until.Sub(now) + 1, outcome: a.outcome, code: a.code}
		case a.until == 0 && (!a.used || i == len(attempts)-1 && h.atLeast[run.ID.Ref] <= a.runTime):
			return &a.runResult
		}
	}
	h.guessed[run.ID.Ref] = true
	limit := run.Request.Limit
	guess := cmp.Or(h.byJob[run.ID.Ref.Job].value, h.byUser[run.Request.User].value, h.all.value, limit, defaultGuess)
	return &runResult{runTime: max(min(guess, cmp.Or(limit, guess)), h.atLeast[run.ID.Ref]), outcome: model.Exited}
}
