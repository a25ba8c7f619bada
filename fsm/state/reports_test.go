package state

import (
	"strings"
	"testing"

	"xce/fsm/model"
)

// newestRig has a controller and workers of the newest format.
func newestRig(t *testing.T, workers ...string) *rig {
	r := newRig(t, workers...)
	r.do(controller("c1", model.NewestFormat))
	for _, name := range workers {
		r.offer(name, func(offer *model.Offer) { offer.Format = model.NewestFormat })
	}
	return r
}

func (r *rig) run() *model.Run { return r.Run(model.Ref{Job: 1}) }

func (r *rig) startStep() {
	r.do(r.as(ann, &StartStep{Target: model.Target{Job: 1}, Spread: model.EachHost, Launch: &model.Launch{}}))
}

func exited(outcome model.Outcome, code int32) model.Status {
	return model.Status{Phase: model.Ended, Outcome: outcome, Code: code}
}

func TestAFaultDrainsAHostOnlyWhileItLasts(t *testing.T) {
	r := newestRig(t, "w1")
	r.submit()
	r.start("1", "w1")
	r.tell("w1", 0, endedAs(model.HostFault, "disk full"))
	r.expectDrain("w1", model.WorkerOK, "")
	if r.place("1", "w1") {
		t.Error("the job went straight back to the host")
	}
	r.offer("w1", func(offer *model.Offer) { offer.Fault = "disk full" })
	r.expectDrain("w1", model.Drained, CannotLaunch+"disk full")
	if r.try(&Drain{Worker: "w1", Resume: true}).Refusal == nil {
		t.Error("an admin resumed a host that cannot launch")
	}
	r.offer("w1", func(offer *model.Offer) { offer.Fault = "" })
	r.expectDrain("w1", model.WorkerOK, "")

	for range 2 * maxUnexplainedFailures {
		r.sleep(maxBackoff)
		r.start("1", "w1")
		r.tell("w1", 0, endedAs(model.HostFault, "disk full"))
	}
	if r.expect("1", "ready"); r.run().Attempt != 0 {
		t.Errorf("the host's faults cost the job %d attempts", r.run().Attempt)
	}
}

func TestAnOldHostIsDrainedForGoodAndGetsNoJobThatNeedsANewOne(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.offer("w1", func(offer *model.Offer) { offer.Format = 0 })
	r.submit()
	r.submit(func(spec *model.Spec) { spec.Request.Format = model.Format2 })
	if r.place("2", "w1") || !r.place("2", "w2") {
		t.Error("the job should run on the new host alone")
	}
	r.start("1", "w1")
	r.tell("w1", 0, endedAs(model.HostFault, "disk full"))
	r.offer("w1", func(*model.Offer) {})
	r.expectDrain("w1", model.Drained, CannotLaunch+"disk full")
}

func TestEveryHostOfARunIsTold(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.submit(twoHosts, func(spec *model.Spec) { spec.Spread = model.Once })
	if r.start("1", "w1", "w2"); r.Host("w2").Revision != r.Index {
		t.Error("the host with no task was not woken")
	}
}

func TestWhatATaskIsStuckOn(t *testing.T) {
	stuck := model.Status{Phase: model.Starting, Detail: "opening /a"}
	for name, c := range map[string]struct {
		end  model.Status
		want string
	}{
		"killed":     {exited(model.CanceledBeforeStart, model.NoCode), "on w1: opening /a"},
		"timed out":  {exited(model.TimedOut, model.NoCode), "on w1: opening /a"},
		"unkillable": {exited(model.Exited, 137), "on w1: opening /a"},
		"ran at all": {exited(model.Exited, 0), ""},
	} {
		r := newestRig(t, "w1")
		r.submit()
		r.start("1", "w1")
		stuck.ID = model.TaskID{Run: r.run().ID}
		for _, status := range []model.Status{stuck, {ID: stuck.ID, Phase: model.Starting}, stuck} {
			if !r.NeedsLogging("w1", r.Index, status) {
				t.Fatalf("%+v is not news", status)
			}
			if r.tell("w1", 0, status); r.NeedsLogging("w1", r.Index, status) || r.Task("w1", stuck.ID).Stuck != status.Detail {
				t.Fatalf("%+v was not stored", status)
			}
		}
		if strings.Contains(name, "kill") {
			r.do(control(model.ActionKill, "1"))
		}
		if r.tell("w1", 0, c.end); r.run().WasStuck != c.want {
			t.Errorf("%s: it was stuck %q, want %q", name, r.run().WasStuck, c.want)
		}
	}
}

func TestALostJobGetsItsLateExitCodeAndNothingElse(t *testing.T) {
	for _, code := range []int32{0, 3, 143} {
		r := newestRig(t, "w2")
		r.submit(func(spec *model.Spec) { spec.Retries = 1 })
		r.submit(after("ok:1"))
		r.start("1", "w2")
		status, seen := exited(model.Exited, code), r.Index
		status.ID = model.TaskID{Run: r.run().ID}
		r.lose("w2")
		if r.NeedsLogging("w2", r.Index, status) == (code == 143) || !r.NeedsLogging("w2", seen, status) {
			t.Fatalf("an exit with %d is news unless it may be from the host's own kill", code)
		}
		r.do(&Report{Worker: "w2", Sequence: r.Index, Seen: seen, Tasks: []model.Status{status}})
		r.expect("1", "host-lost")
		r.expect("2", "dependency")
		if run := r.run(); run.Code != code || !run.LateExit || r.NeedsLogging("w2", seen, status) {
			t.Errorf("after a late exit with %d, the run is %+v", code, run)
		}
	}
}

func TestAStepThatRunsOutOfMemoryFailsAloneAndTheJobCannotSucceed(t *testing.T) {
	for _, code := range []int32{0, 1} {
		r := newestRig(t, "w1")
		r.submit(func(spec *model.Spec) { spec.Retries = 1 })
		r.submit(after("ok:1"))
		r.start("1", "w1")
		r.startStep()
		r.tell("w1", 1, exited(model.OverMemory, 0))
		r.expect("1", "running")
		if step := r.Step(r.ref("1"), 1); step.Code == 0 || !strings.Contains(step.Detail, "memory") {
			t.Errorf("the step is %+v", step)
		}
		r.startStep()
		r.tell("w1", 2, exited(model.Exited, 0))
		r.tell("w1", 0, exited(model.Exited, code))
		r.expect("1", "out-of-memory")
		r.expect("2", "dependency")
	}
}

func TestAStepsOutOfMemoryKillMayBeReportedAfterTheCommandEnds(t *testing.T) {
	r := newestRig(t, "w1")
	r.submit()
	r.start("1", "w1")
	r.startStep()
	r.tell("w1", 0, exited(model.Exited, 0))
	r.tell("w1", 1, exited(model.OverMemory, 137))
	r.expect("1", "out-of-memory")
}

func TestTheFirstFormatKeepsItsRules(t *testing.T) {
	r := newRig(t, "w1", "w2")
	r.submit()
	r.submit(array("1-2"))
	r.start("1", "w1")
	stuck := model.Status{ID: model.TaskID{Run: r.run().ID}, Phase: model.Running, Detail: "opening /a"}
	if r.tell("w1", 0, stuck); r.NeedsLogging("w1", r.Index, stuck) {
		t.Error("what a task is stuck on is news")
	}
	r.startStep()
	r.tell("w1", 1, exited(model.OverMemory, 137))
	r.expect("1", "ending")
	r.tell("w1", 0, endedAs(model.Lost, "gone"))
	r.runToEnd("2_1", 0)
	r.start("2_2", "w1")
	r.report("2_2", "w1", model.JobFault, 127)
	r.expect("2_2", "launch-failed")
	for record := range r.Records() {
		if model.FormatOf(record) != model.Format1 {
			t.Errorf("an old controller could not read %+v", record)
		}
	}
}
