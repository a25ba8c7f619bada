package state

import (
	"slices"
	"testing"
	"time"

	"xce/fsm/model"
)

func TestARepeatedRequestActsOnce(t *testing.T) {
	r := newRig(t)
	submit, early := r.as(ann, submission()), r.as(bob, control(model.ActionKill, "1"))
	r.try(early)
	r.do(submit)
	r.clock = r.clock.Add(time.Hour) // the next leader's clock is ahead
	r.do(&Elected{})
	if again := r.do(submit); again.Job != 1 || r.LastJob != 1 {
		t.Errorf("the repeat made job %d", r.LastJob)
	}
	if again := r.try(early); len(again.Skipped) != 1 || again.Skipped[0].Kind != model.NotFound {
		t.Errorf("the repeat of a refusal got %+v", again)
	}
}

func TestAKeyIsOneJobForEachUser(t *testing.T) {
	r := newRig(t)
	keyed := func(spec *model.Spec) { spec.Key = "k" }
	r.submit(keyed)
	if again := r.do(submission(keyed)); again.Job != 1 || !again.Existing {
		t.Errorf("the same key gave %+v", again)
	}
	if other := r.do(submission(keyed, func(spec *model.Spec) { spec.Request.UID = bob.UID })); other.Job != 2 {
		t.Errorf("another user's key gave %+v", other)
	}
}

func TestOnlyTheOwnerControls(t *testing.T) {
	r := newRig(t)
	r.submit()
	if got := r.try(r.as(bob, control(model.ActionKill, "1"))); len(got.Skipped) != 1 || got.Skipped[0].Kind != model.Forbidden {
		t.Errorf("got %+v", got)
	}
	r.do(r.as(bob, &Control{Action: model.ActionKill, All: true}))
	r.expect("1", "ready")
	r.do(r.as(ann, &Control{Action: model.ActionKill, All: true}))
	r.expect("1", "killed")
}

func TestAStalePlacementIsDropped(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"killed":  func(r *rig) { r.do(control(model.ActionKill, "1")) },
		"held":    func(r *rig) { r.do(control(model.ActionHold, "1")) },
		"started": func(r *rig) { r.start("1", "w2") },
		"drained": func(r *rig) { r.do(&Drain{Worker: "w1"}) },
		"elected": func(r *rig) { r.do(&Elected{}) },
		"closed":  func(r *rig) { r.do(&SetQueue{Name: "normal", Closed: true}) },
		"limited": func(r *rig) {
			r.policy(func(p *model.Policy) { p.Limits = []model.Limit{{Max: model.Amounts{{Name: model.Jobs}}}} })
		},
	} {
		r := newRig(t, "w1", "w2")
		r.submit()
		if meanwhile(r); r.place("1", "w1") {
			t.Errorf("a job was placed though %s", name)
		}
	}
}

func TestOneFailedPartEndsTheJobAndFreesItOnce(t *testing.T) {
	r := newRig(t, "w1", "w2")
	r.submit(twoHosts)
	r.start("1", "w1", "w2")
	r.report("1", "w2", model.JobFault, 127)
	r.expect("1", "ending")
	r.expectSlots("w2", 1)
	r.report("1", "w1", model.Exited, 143)
	r.expect("1", "launch-failed")
	r.expectSlots("w1", 0)
	if code := r.Run(r.ref("1")).Code; code != 127 {
		t.Errorf("exit code %d, want 127", code)
	}
}

func TestAnOrdinaryJobOnALostHostNeverStartsAgainUnasked(t *testing.T) {
	r := newRig(t, "w1")
	r.submit()
	r.submit(rerunnable)
	r.start("1", "w1")
	r.start("2", "w1")
	r.lose("w1")
	r.expect("1", "host-lost")
	r.expect("2", "ready")

	before := r.Index - 1
	for _, report := range []Report{{Seen: before}, {Seen: r.Index, Strays: true}} {
		report.Worker, report.Sequence = "w1", r.Index
		r.do(&report)
		if len(r.try(control(model.ActionRequeue, "1")).Skipped) == 0 || r.Host("w1").State() != model.Reconciling {
			t.Fatalf("%+v was taken as proof that the job has ended", report)
		}
	}
	r.do(&Report{Worker: "w1", Sequence: r.Index, Seen: r.Index})
	r.do(control(model.ActionRequeue, "1"))
	r.start("1", "w1")
}

func TestATaskThatNeverStartedGoesElsewhereWithItsControls(t *testing.T) {
	for name, fault := range map[string]func(*rig){
		"recalled":   func(r *rig) { r.do(&Absent{Worker: "w1", Epoch: r.Host("w1").Epoch}) },
		"host fault": func(r *rig) { r.report("1", "w1", model.HostFault, 0) },
	} {
		r := newRig(t, "w1", "w2")
		r.submit()
		r.start("1", "w1")
		signal := control(model.ActionSignal, "1")
		signal.Signal = 10
		r.do(signal)
		fault(r)
		r.start("1", "w2")
		if run := r.Run(r.ref("1")); run.Attempt != 1 || !slices.Equal(run.Signals, []int32{10}) || r.Host("w1").State() == model.WorkerOK {
			t.Errorf("%s: attempt %d, signals %v, w1 %s", name, run.Attempt, run.Signals, r.Host("w1").State())
		}
	}
}

func TestStaleReportsAndAbsencesAreRefused(t *testing.T) {
	r := newRig(t, "w1")
	r.submit()
	r.start("1", "w1")
	decision := &DeclareLost{Worker: "w1", Epoch: r.Host("w1").Epoch}
	r.do(&Elected{})
	r.do(&Report{Worker: "w1", Incarnation: 2, Sequence: 5})
	exit := []model.Status{{ID: model.TaskID{Run: r.Run(r.ref("1")).ID}, Phase: model.Ended, Outcome: model.Exited}}
	for _, stale := range []Command{
		decision, &Report{Worker: "w1", Incarnation: 1, Sequence: 99, Tasks: exit}, &Report{Worker: "w1", Incarnation: 2, Sequence: 5, Tasks: exit},
	} {
		if r.try(stale).Refusal == nil {
			t.Errorf("%+v was obeyed", stale)
		}
	}
	r.expect("1", "running")
	r.do(&Report{Worker: "w1", Incarnation: 3, Boot: "new"})
	r.expect("1", "host-lost")
}

func TestRemovingAHostLeavesTheRestOfAJobToEnd(t *testing.T) {
	r := newRig(t, "w1", "w2")
	r.submit(twoHosts)
	r.start("1", "w1", "w2")
	if r.try(&Remove{Name: "w2"}).Refusal == nil {
		t.Fatal("a busy worker was removed without force")
	}
	r.do(&Remove{Name: "w2", Force: true})
	r.sleep(time.Minute)
	r.addWorker("w2", map[string]int64{model.Slots: 4})
	r.report("1", "w1", model.Exited, 143)
	r.expect("1", "host-lost")
	r.expectSlots("w2", 0)
	if len(r.try(control(model.ActionRequeue, "1")).Skipped) == 0 {
		t.Error("a new host vouched for the one whose name it took")
	}
}
