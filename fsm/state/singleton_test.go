package state

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"xce/fsm/model"
)

func named(name string) func(*model.Spec) { return func(spec *model.Spec) { spec.Name = name } }

func singleton(spec *model.Spec) { spec.Singleton = true }

func rename(id model.JobID, name string) *Modify {
	return &Modify{Target: model.Target{Job: id}, Change: Change{Name: &name}}
}

func TestSingletonsRunOneAtATime(t *testing.T) {
	r := newestRig(t, "w1")
	for range 4 {
		r.submit(named("s"), singleton)
	}
	r.submit(named("other"), singleton)
	r.submit(named("s"), singleton, ofBob)
	r.expect("5", "ready")
	r.expect("6", "ready")
	for id := model.JobID(1); id <= 4; id++ {
		r.start(id.String(), "w1")
		for later := id + 1; later <= 4; later++ {
			r.expect(later.String(), "blocked")
			if blocker := r.SingletonBlocker(r.Job(later)); blocker.ID != id {
				t.Errorf("job %d waits for %d, want %d", later, blocker.ID, id)
			}
		}
		r.report(id.String(), "w1", model.Exited, int32(id%2))
	}
}

func TestASingletonWaitsForEarlierJobsAndForAnyThatRuns(t *testing.T) {
	r := newestRig(t, "w1")
	r.submit(named("s"))
	r.submit(named("s"), singleton, array("1-2"))
	r.submit(named("s"))
	r.start("3", "w1")
	r.runToEnd("1", 0)
	r.expect("2_1", "blocked")
	r.report("3", "w1", model.Exited, 0)
	r.expect("2_1", "ready")
	r.do(control(model.ActionRequeue, "1"))
	r.expect("2_1", "blocked")
	r.do(rename(1, "t"))
	r.start("2_1", "w1")
	r.expect("2_2", "ready") // an array does not wait for itself
}

// The rig's recount holds every singleton to the rule.
func TestSingletonsKeepToTheRuleWhateverHappens(t *testing.T) {
	r, random := newestRig(t, "w1"), rand.New(rand.NewPCG(1, 2))
	name := func() string { return fmt.Sprint("n", random.IntN(2)) }
	for range 8 {
		r.submit(named(name()), array("1-2"), func(spec *model.Spec) {
			if spec.Singleton = random.IntN(3) > 0; r.LastJob%3 == 1 {
				after(fmt.Sprint("ok:", r.LastJob))(spec)
			}
		})
	}
	for range 500 {
		id := model.JobID(1 + random.IntN(8))
		label := fmt.Sprintf("%d_%d", id, 1+random.IntN(2))
		switch random.IntN(7) {
		case 0:
			r.try(rename(id, name()))
		case 1:
			r.try(control(model.ActionRequeue, label))
		case 2:
			r.try(control(model.ActionKill, label))
		case 3, 4:
			r.report(label, "w1", model.Exited, 0)
		default:
			r.place(label, "w1")
		}
	}
}
