package state

import (
	"testing"

	"xce/fsm/model"
)

func TestVeryManyDependentsAreJudgedOverSeveralEntries(t *testing.T) {
	r := newestRig(t)
	r.policy(func(p *model.Policy) { p.Settings.MaxFinished = 1 })
	many := submission(after("any:1"))
	many.Variants = make([]Variant, judgedPerCommand+2*judgedPerEntry)
	r.Apply(r.Index+1, r.clock, []Command{submission(array("1-2")), many, submission(array("1-2"), after("each:1")), submission()})
	last := r.LastJob
	r.Apply(r.Index+1, r.clock, []Command{submission(after("ok:1_2")), control(model.ActionKill, "1"), control(model.ActionKill, last.String())})
	r.expect((last + 1).String(), "blocked")
	if err := r.Check(); err != nil || r.Job(1) != nil {
		t.Fatalf("the parent has not expired, or %v", err)
	}
	var err error
	if r.State, err = r.rebuilt(); err != nil {
		t.Fatal(err)
	}
	for r.NextDue() <= r.Now {
		r.Apply(r.Index+1, r.clock, nil)
	}
	r.expect("2", "ready")
	if r.edges.len() != 0 || r.unfinished.len() != len(many.Variants) {
		t.Errorf("%d dependencies are open, and %d jobs unfinished", r.edges.len(), r.unfinished.len())
	}
}
