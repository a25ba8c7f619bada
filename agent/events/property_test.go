package events

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/fsm/model"
	"xce/fsm/state"
)

// moves says from where, and to where, each kind of event takes an element.
var moves = map[api.EventKind]struct {
	from []string
	to   string
}{
	api.EventSubmitted: {[]string{""}, "waits"},
	api.EventHeld:      {[]string{"waits"}, "held"},
	api.EventReleased:  {[]string{"held"}, "waits"},
	api.EventStarted:   {[]string{"waits"}, "placed"},
	api.EventRequeued:  {[]string{"placed", "DONE", "EXIT"}, "waits"},
	api.EventEnded:     {[]string{"waits", "held", "placed"}, ""},
}

func whereIs(e describe.Element) string {
	switch {
	case e.Ended():
		return string(e.State)
	case e.State == model.Hold:
		return "held"
	case e.Waits:
		return "waits"
	}
	return "placed"
}

func (s *site) anyCommand(chance *rand.Rand) state.Command {
	job, elem := max(1, s.view.LastJob-model.JobID(chance.Uint64N(min(4, uint64(s.view.LastJob)+1)))), chance.Int32N(2)
	switch roll := chance.IntN(20); {
	case roll < 2:
		return submit(ann, []string{"", "0-2"}[roll], func(c *state.Submit) {
			c.Hold, c.Spec.Retries, c.Spec.Request.Rerunnable = chance.IntN(5) == 0, chance.Int32N(2), chance.IntN(2) == 0
			if chance.IntN(4) == 0 {
				c.Spec.After = []model.Dependency{{When: model.AfterOK, On: model.Target{Job: job}}}
			}
		})
	case roll < 9:
		return start(job, elem)
	case roll < 14:
		for run := range s.view.LiveRuns() {
			outcomes := []model.Status{exited(0), exited(1), {Outcome: model.Lost}, {Outcome: model.CanceledBeforeStart}}
			return s.end(run.ID.Ref.Job, run.ID.Ref.Elem, outcomes[chance.IntN(len(outcomes))])
		}
	}
	actions := []model.Action{model.ActionKill, model.ActionHold, model.ActionRelease, model.ActionRelease, model.ActionStop, model.ActionResume, model.ActionRequeue}
	return control(actions[chance.IntN(len(actions))], []string{job.String(), fmt.Sprint(job, "_", elem)}[chance.IntN(2)])
}

func TestEventsAloneKeepAReaderInStepWithTheJobs(t *testing.T) {
	seen := map[api.EventKind]bool{}
	for seed := range uint64(20) {
		s, chance, believed := newSite(t), rand.New(rand.NewPCG(seed, 0)), map[model.Ref]string{}
		for range 150 {
			s.log(s.anyCommand(chance), s.anyCommand(chance), s.anyCommand(chance))
		}
		for _, event := range s.mustRead(NewStream(s), api.EventsRequest{}) {
			move, moved := moves[event.Kind]
			if !moved {
				continue
			}
			seen[event.Kind] = true
			target, _ := model.ParseTarget(event.ID)
			for elem := range target.In(s.view.Job(target.Job).Array).All() {
				ref := model.Ref{Job: target.Job, Elem: elem}
				if !slices.Contains(move.from, believed[ref]) {
					t.Fatalf("seed %d: %+v, of one that was %q", seed, event, believed[ref])
				}
				believed[ref] = move.to + event.State
			}
		}
		for job := range s.view.Jobs(0) {
			for elem := range job.All().All() {
				if got, want := believed[model.Ref{Job: job.ID, Elem: elem}], whereIs(describe.Locate(s.view, job, elem)); got != want {
					t.Errorf("seed %d: by its events %s is %q, and in truth %q", seed, job.DisplayID(elem), got, want)
				}
			}
		}
	}
	if len(seen) != len(moves) {
		t.Errorf("only %v happened", seen)
	}
}
