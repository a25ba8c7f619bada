package state

import (
	"fmt"
	"testing"

	"xce/fsm/model"
)

func TestVeryManyDependentsAreEvaluatedOverSeveralEntries(t *testing.T) {
	r := newestRig(t)
	r.policy(func(p *model.Policy) { p.Settings.MaxFinished = 1 })
	many := submission(after("any:1"))
	many.Variants = make([]Variant, evaluationsPerCommand+2*evaluationsPerEntry)
	r.Apply(r.Index+1, r.clock, []Command{submission(array("1-2")), many, submission(array("1-2"), after("each:1")), submission()})
	last := r.LastJob
	r.Apply(r.Index+1, r.clock, []Command{submission(after("ok:1_2")), control(model.ActionKill, "1"), control(model.ActionKill, last.String())})
	r.expect((last + 1).String(), "blocked")
	if err := r.Check(); err != nil || r.Job(1) != nil {
		t.Fatalf("the parent has not expired, or %v", err)
	}
	var err error
	if r.State, err = r.Rebuild(nil); err != nil {
		t.Fatal(err)
	}
	for r.NextDue() <= r.Now {
		r.Apply(r.Index+1, r.clock, nil)
	}
	r.expect("2", "ready")
	if r.edges.Len() != 0 || r.unfinished.Len() != len(many.Variants) {
		t.Errorf("%d dependencies are open, and %d jobs unfinished", r.edges.Len(), r.unfinished.Len())
	}
}

func lowerBacklogBounds(t *testing.T) {
	command, entry := evaluationsPerCommand, evaluationsPerEntry
	evaluationsPerCommand, evaluationsPerEntry = 2, 2
	t.Cleanup(func() { evaluationsPerCommand, evaluationsPerEntry = command, entry })
}

func TestABusyArrayDoesNotKeepOthersInTheBacklog(t *testing.T) {
	lowerBacklogBounds(t)
	r := newestRig(t)
	r.submit(array("1-20"))
	r.submit()
	for range 4 {
		r.submit(array("1-20"), after("each:1"))
		r.submit(after("any:2"))
	}
	r.do(control(model.ActionKill, "1_20"))
	r.do(control(model.ActionKill, "2"))
	for index := 1; index < 10; index++ {
		r.do(control(model.ActionKill, fmt.Sprint("1_", index)))
	}
	r.expect("10", "ready")
}

func TestDependenciesThatStayOpenCountTowardTheBound(t *testing.T) {
	lowerBacklogBounds(t)
	r := newestRig(t, "w1")
	r.submit(array("1-2"))
	for range 5 {
		r.submit(after("ok:1_1"))
	}
	if r.start("1_1", "w1"); !r.inBacklog(1) {
		t.Error("one entry has looked at them all")
	}
}
