package chaos

import (
	"math"
	"testing"

	"github.com/anishathalye/porcupine"

	"xce/fsm/model"
)

// never is when an operation of unknown outcome returns.
const never = math.MaxInt64

func TestModelTellsGoodHistoriesFromBad(t *testing.T) {
	type event struct {
		request
		reply
	}
	var (
		submitted = event{request{verb: submit}, reply{id: "1"}}
		held      = event{request{verb: submit, held: true}, reply{id: "1"}}
		missing   = event{request{verb: read}, reply{}}
		done      = func(v verb) event { return event{request{verb: v}, reply{}} }
		inDoubt   = func(v verb) event { return event{request{verb: v}, reply{unknown: true}} }
		saw       = func(s model.State) event { return event{request{verb: read}, reply{id: "1", state: s}} }
		sawKilled = event{request{verb: read}, reply{id: "1", state: model.Exit, reason: "killed"}}
	)
	for _, c := range []struct {
		name   string
		good   bool
		events []event
	}{
		{"a plain life", true, []event{missing, submitted, saw(model.Pend), saw(model.Runs), saw(model.Done)}},
		{"a kill that takes a while", true, []event{submitted, done(kill), saw(model.Runs), sawKilled}},
		{"a submit in doubt that lands late", true, []event{inDoubt(submit), missing, saw(model.Runs)}},
		{"a kill in doubt that never lands", true, []event{held, inDoubt(kill), done(release), saw(model.Done)}},
		{"a key used twice", true, []event{submitted, {request{verb: submit}, reply{id: "1", existing: true}}}},

		{"a lost submit", false, []event{submitted, missing}},
		{"a job from nowhere", false, []event{saw(model.Pend)}},
		{"a submit in doubt that comes and goes", false, []event{inDoubt(submit), saw(model.Pend), missing}},
		{"two jobs for one key", false, []event{submitted, {request{verb: submit}, reply{id: "2"}}}},
		{"a key that changes its id", false, []event{submitted, {request{verb: submit}, reply{id: "2", existing: true}}}},
		{"a lost kill", false, []event{submitted, done(stop), saw(model.Susp), done(kill), done(resume), saw(model.Pend)}},
		{"a kill from nowhere", false, []event{submitted, sawKilled}},
		{"a lost stop", false, []event{submitted, done(stop), saw(model.Runs)}},
		{"a held job that runs", false, []event{held, saw(model.Runs)}},
		{"a job that rises again", false, []event{submitted, saw(model.Done), saw(model.Runs)}},
		{"a stale read", false, []event{held, {request{verb: retime, limit: 9}, reply{}}, saw(model.Hold)}},
		{"a retry that acts twice", false, []event{held, inDoubt(release), saw(model.Pend), done(hold), saw(model.Pend)}},
	} {
		var history []porcupine.Operation
		for i, e := range c.events {
			op := porcupine.Operation{Input: e.request, Output: e.reply, Call: int64(2 * i), Return: int64(2*i + 1)}
			if e.unknown {
				op.Return = never
			}
			history = append(history, op)
		}
		if got := porcupine.CheckOperations(specification(), history); got != c.good {
			t.Errorf("%s: linearizable is %v, want %v", c.name, got, c.good)
		}
	}
}
