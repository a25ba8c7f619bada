package state

import (
	"slices"
	"testing"

	"xce/fsm/model"
)

// inSmallParts logs every part twice, as a repeated request would, with a budget for about one run each.
func (r *rig) inSmallParts(c *Control, between func()) (sum Result, parts int) {
	sum, _ = c.InParts(func(part *Control) (Result, error) {
		part.Budget, parts = 2, parts+1
		once := r.as(ann, part)
		r.try(once)
		result := r.try(once)
		between()
		return result, nil
	})
	return sum, parts
}

// halfwayRig has the array 1, whose elements 1, 3 and 5 run, 2 has failed and 4 and 6 wait, and the jobs 2 and 3, each after the one before.
func halfwayRig(t *testing.T) *rig {
	r := newRig(t, "w1")
	r.do(controller("c1", model.Format2))
	r.submit(array("1-6"))
	r.submit(after("any:1"))
	r.submit(after("any:2"))
	r.runToEnd("1_2", 1)
	for _, label := range []string{"1_1", "1_3", "1_5"} {
		r.start(label, "w1")
	}
	return r
}

func TestASignalInPartsReachesEachElementOnce(t *testing.T) {
	r := halfwayRig(t)
	signal := control(model.ActionSignal, "1")
	signal.Signal = 10
	if sum, parts := r.inSmallParts(signal, func() { r.place("1_6", "w1") }); sum.Count != 1 || sum.Skipped != nil || parts < 3 {
		t.Fatalf("%d parts gave %+v", parts, sum)
	}
	r.report("1_1", "w1", model.Exited, 0)
	r.start("1_4", "w1")
	for _, label := range []string{"1_1", "1_3", "1_4", "1_5", "1_6"} {
		if got := r.Run(r.ref(label)).Signals; !slices.Equal(got, []int32{10}) {
			t.Errorf("%s got the signals %v", label, got)
		}
	}
}

func TestNothingStartsBetweenThePartsOfAKill(t *testing.T) {
	r := halfwayRig(t)
	sum, parts := r.inSmallParts(&Control{Action: model.ActionKill, All: true}, func() {
		if r.place("3", "w1") || r.place("2", "w1") || r.Run(r.ref("1_1")).Disposition != model.Undecided && r.place("1_6", "w1") {
			t.Error("a job started")
		}
	})
	if sum.Count != 3 || sum.Skipped != nil || parts < 5 {
		t.Errorf("%d parts gave %+v", parts, sum)
	}
	for label, want := range map[string]string{"1_1": "ending", "1_2": "failed", "1_4": "killed", "1_5": "ending", "1_6": "killed", "2": "killed", "3": "killed"} {
		r.expect(label, want)
	}
}

func TestPartsCountAndRefuseEachIDOnce(t *testing.T) {
	r := halfwayRig(t)
	requeue := control(model.ActionRequeue, "1_[1-3]")
	requeue.Targets = slices.Concat(requeue.Targets, []model.Target{{Job: 99}}, control("", "1_5").Targets)
	if sum, _ := r.inSmallParts(requeue, func() {}); sum.Count != 2 || len(sum.Skipped) != 1 {
		t.Errorf("got %+v", sum)
	}
	for label, want := range map[string]string{"1_1": "ending", "1_2": "ready", "1_3": "ending", "1_5": "ending"} {
		r.expect(label, want)
	}
}

func TestTheRestOfAnArrayMayEndBetweenParts(t *testing.T) {
	r := halfwayRig(t)
	sum, _ := r.inSmallParts(control(model.ActionStop, "1_[1-3]"), func() { r.report("1_3", "w1", model.Exited, 0) })
	if sum.Count != 1 || sum.Skipped != nil {
		t.Errorf("got %+v", sum)
	}
}

func TestARefusalInOnePartStillFreesTheRest(t *testing.T) {
	r := halfwayRig(t)
	r.do(r.as(ann, control(model.ActionStop, "1")))
	r.do(r.as(systemCaller, control(model.ActionStop, "1_1")))
	if sum, _ := r.inSmallParts(control(model.ActionResume, "1"), func() {}); sum.Count != 0 || len(sum.Skipped) != 1 {
		t.Errorf("got %+v", sum)
	}
	if !r.Run(r.ref("1_1")).Stopped || r.Run(r.ref("1_5")).Stopped || len(r.Job(1).Stopped) > 0 {
		t.Error("it should resume all but 1_1")
	}
}

func TestAHoldOfAllReachesWhatRunsInParts(t *testing.T) {
	r := halfwayRig(t)
	r.do(control(model.ActionKill, "1_[4,6]"))
	if sum, parts := r.inSmallParts(&Control{Action: model.ActionHold, All: true, HoldRunning: true}, func() {}); sum.Count != 3 || parts < 5 {
		t.Errorf("%d parts gave %+v", parts, sum)
	}
	for run := range r.LiveRuns() {
		if !run.HoldIfRequeued {
			t.Errorf("%s would not be held", run.ID)
		}
	}
}

func TestQueuedSignalsShareEntriesAndKeepTheirOrder(t *testing.T) {
	r, job := halfwayRig(t), &model.Job{}
	sent := [][]int32{{10, 12, 10}, {10, 12, 10}, {12, 10}, {10}}
	for elem, signals := range sent {
		for _, signal := range signals {
			r.queueSignal(job, model.Only(int32(elem)), signal)
		}
	}
	for elem, want := range sent {
		var got []int32
		for _, queued := range job.Signals {
			if queued.Elements.Has(int32(elem)) {
				got = append(got, queued.Signal)
			}
		}
		if !slices.Equal(got, want) || len(job.Signals) != 3 {
			t.Errorf("element %d is owed %v, in %v", elem, got, job.Signals)
		}
	}
}

func TestAFragmentedArrayIsControlledInParts(t *testing.T) {
	r := newRig(t)
	r.do(controller("c1", model.Format2))
	r.submit(array("1-250000"))
	for _, c := range []struct {
		action        model.Action
		id            string
		waiting, held int32
	}{
		{model.ActionHold, "1_[1-250000:2]", 250_000, 125_000}, {model.ActionKill, "1_[1-110000]", 140_000, 70_000},
		{model.ActionRelease, "1", 140_000, 0}, {model.ActionKill, "1_[110001-250000:2]", 70_000, 0}, {model.ActionRequeue, "1", 250_000, 0},
	} {
		parts := 0
		sum, _ := control(c.action, c.id).InParts(func(part *Control) (Result, error) { parts++; return r.try(part), nil })
		if job := r.Job(1); sum.Count != 1 || sum.Skipped != nil || parts < 2 || job.Waiting.Count() != c.waiting || job.Held.Count() != c.held {
			t.Fatalf("%s in %d parts gave %+v, with %d waiting and %d held", c.action, parts, sum, job.Waiting.Count(), job.Held.Count())
		}
	}
}
