package whatif

import (
	"cmp"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// blindGuess is the run time of a job with no limit, if no job at all ran to its end.
const blindGuess = time.Minute

// history is what a recording shows of how long jobs take, and how they end.
type history struct {
	attempts map[model.Ref][]*attempt
	atLeast  map[model.Ref]time.Duration // for runs that were not seen to their end
	doomed   map[model.RunID]model.Time  // when a live run's fate was decided
	evicted  map[model.RunID]bool
	guessed  map[model.Ref]bool

	// Of the runs that ended by themselves.
	byJob  map[model.JobID]mean
	byUser map[string]mean
	all    mean
}

// attempt is a run that ended by itself or, if until is set, was ended from
// outside at that time.
type attempt struct {
	ending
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
		doomed: map[model.RunID]model.Time{}, evicted: map[model.RunID]bool{}, guessed: map[model.Ref]bool{},
		byJob: map[model.JobID]mean{}, byUser: map[string]mean{},
	}
}

func (h *history) noteEvictions(plan *state.Schedule) {
	for _, id := range plan.Evict {
		h.evicted[id] = true
	}
}

// learn is told of every change to a recorded run.
func (h *history) learn(run *model.Run, now model.Time) {
	if run.Fate != model.Undecided && h.doomed[run.ID] == 0 {
		h.doomed[run.ID] = now
	}
	if run.Ended == 0 {
		return
	}
	ref, doomed := run.ID.Ref, h.doomed[run.ID]
	delete(h.doomed, run.ID)
	a := &attempt{ending: ending{after: run.Elapsed, outcome: model.Exited, code: run.Code, despite: run.Request.Limit}}
	switch {
	case run.Fate == model.Withdraw:
		return // its host failed it, and it waits again
	case run.Fate == model.Rerun && h.evicted[run.ID]:
		h.outlasted(run, now)
		return
	case run.Fate == model.Rerun, run.Reason == model.Killed:
		a.until, a.code = doomed, killedCode
	case run.Reason == model.HostLost:
		a.until, a.outcome = doomed, model.Lost
	case run.Reason == model.Timeout:
		a.outcome = model.TimedOut
	case run.Reason == model.OutOfMemory:
		a.outcome = model.OverMemory
	case run.Reason == model.LaunchFailed:
		a.outcome = model.Unlaunched
	}
	h.attempts[ref] = append(h.attempts[ref], a)
	if user := run.Request.User; a.until == 0 {
		h.byJob[ref.Job], h.byUser[user], h.all = h.byJob[ref.Job].with(a.after), h.byUser[user].with(a.after), h.all.with(a.after)
	}
}

// outlasted notes that a run would have gone on.
func (h *history) outlasted(run *model.Run, now model.Time) {
	h.atLeast[run.ID.Ref] = max(h.atLeast[run.ID.Ref], run.RunTime(now))
}

// ending gives a simulated run the first recorded attempt that is still to
// come. Further runs repeat the last.
func (h *history) ending(run *model.Run, now model.Time) *ending {
	attempts := h.attempts[run.ID.Ref]
	for i, a := range attempts {
		switch {
		case a.until > now:
			// Just long enough for what ended it to come first.
			return &ending{after: run.RunTime(now) + a.until.Sub(now) + 1, outcome: a.outcome, code: a.code}
		case a.until == 0 && (!a.spent || i == len(attempts)-1 && h.atLeast[run.ID.Ref] <= a.after):
			return &a.ending
		}
	}
	h.guessed[run.ID.Ref] = true
	limit := run.Request.Limit
	guess := cmp.Or(h.byJob[run.ID.Ref.Job].value, h.byUser[run.Request.User].value, h.all.value, limit, blindGuess)
	return &ending{after: max(min(guess, cmp.Or(limit, guess)), h.atLeast[run.ID.Ref]), outcome: model.Exited}
}
