package state

import (
	"fmt"
	"testing"

	"xce/fsm/model"
)

func (r *rig) failToLaunch(label, host string) {
	r.Helper()
	r.start(label, host)
	r.report(label, host, model.JobFault, 127)
}

func TestARankThatHasRunIsRunAgainOnlyIfRerunnable(t *testing.T) {
	for name, c := range map[string]struct {
		rerunnable bool
		other      model.Outcome
		want       string
		attempt    int32
		blamed     model.JobID
	}{
		"it ran":        {false, model.Exited, "launch-failed", 1, 1},
		"it never did":  {false, model.CanceledBeforeStart, "ready", 0, 0},
		"it may rerun":  {true, model.Exited, "ready", 1, 1},
		"it failed too": {false, model.JobFault, "ready", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newestRig(t, "w1", "w2", "w3", "w4")
			r.submit(twoHosts, func(spec *model.Spec) { spec.Request.Rerunnable = c.rerunnable })
			r.start("1", "w1", "w2")
			r.report("1", "w2", model.JobFault, 127)
			r.expect("1", "ending")
			r.report("1", "w1", c.other, 126)
			r.expect("1", c.want)
			if run, blamed := r.run(), r.Host("w2").FailuresOf(ann.UID).Job; run.Attempt != c.attempt || run.Code != 127 || blamed != c.blamed {
				t.Errorf("w2 is blamed for job %d, and the run is %+v", blamed, run)
			}
			if c.want == "ready" && (r.place("1", "w2", "w3") || !r.place("1", "w3", "w4")) {
				t.Error("the job should keep off w2 alone")
			}
		})
	}
}

func TestAJobThatNeedsEveryHostFailsAtOnce(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.submit(twoHosts, rerunnable)
	r.start("1", "w1", "w2")
	r.report("1", "w2", model.JobFault, 127)
	r.report("1", "w1", model.CanceledBeforeStart, model.NoCode)
	r.expect("1", "launch-failed")
}

func TestALaunchThatFailsAfterAPrologCostsNothing(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.offer("w1", func(offer *model.Offer) { offer.HasHooks = true })
	r.submit()
	r.do(r.as(ann, &Control{Action: model.ActionSignal, Signal: 10, Targets: []model.Target{{Job: 1}}}))
	r.start("1", "w1")
	r.tell("w1", model.HookStep, model.Status{Phase: model.Running})
	r.tell("w1", 0, exited(model.JobFault, 127))
	r.expect("1", "ending")
	r.tell("w1", model.HookStep, exited(model.Exited, 0))
	if r.start("1", "w2"); r.run().Attempt != 1 || len(r.run().Signals) != 1 {
		t.Errorf("the run is %+v", r.run())
	}
}

func TestARequeueForgetsFailedLaunches(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.submit()
	for range 2 {
		r.failToLaunch("1", "w1")
		r.expect("1", "ready")
		r.failToLaunch("1", "w2")
		r.expect("1", "launch-failed")
		r.do(control(model.ActionRequeue, "1"))
	}
}

func TestAJobCanBeKilledBetweenLaunches(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.submit()
	r.failToLaunch("1", "w1")
	r.do(control(model.ActionKill, "1"))
	r.sleep(maxBackoff)
	r.expect("1", "killed")
}

func TestResumingOrRemovingAHostForgetsItsFailures(t *testing.T) {
	for _, command := range []Command{&Drain{Worker: "w1", Resume: true}, &Remove{Name: "w1"}} {
		r := newestRig(t, "w1", "w2")
		for job := range failuresToAvoidHost {
			r.submit()
			r.failToLaunch(fmt.Sprint(job+1), "w1")
			r.start(fmt.Sprint(job+1), "w2")
			r.report(fmt.Sprint(job+1), "w2", model.Exited, 0)
		}
		if r.submit(); r.place("4", "w1") {
			t.Fatal("the host still takes the user's jobs")
		}
		r.do(command)
		if r.Host("w1") != nil {
			r.start("4", "w1")
		}
		r.sleep(userFailuresTTL)
	}
}

func TestAHostKeepsTheFailuresOfOnlySoManyUsers(t *testing.T) {
	r := newestRig(t, "w1")
	for uid := range uint32(maxFailingUsers + 10) {
		r.noteUserFailure("w1", &model.Request{UID: uid})
	}
	if r.sleep(0); len(r.Host("w1").Failures) != maxFailingUsers {
		t.Errorf("it keeps %d", len(r.Host("w1").Failures))
	}
}

func TestCheckRecountsFailedLaunches(t *testing.T) {
	r := newestRig(t, "w1", "w2")
	r.submit()
	r.failToLaunch("1", "w1")
	r.editJob(1, func(job *model.Job) { job.Request = job.Request.WithFailedHosts(nil, false) })
	if r.Check() == nil {
		t.Error("a request that does not follow from the job's failures went unnoticed")
	}
}

func TestAnArrayMayPreemptAgainOnceAnElementHasStarted(t *testing.T) {
	r := newestRig(t, "w1", "w2", "w3")
	r.submit(array("1-3"))
	r.failToLaunch("1_1", "w1")
	if r.failToLaunch("1_1", "w2"); !r.Job(1).Request.NoPreempt {
		t.Fatal("it may still preempt after failing on two hosts")
	}
	r.start("1_2", "w3")
	if r.report("1_2", "w3", model.Exited, 0); r.Job(1).Request.NoPreempt {
		t.Error("it may not preempt, though an element has started")
	}
}
