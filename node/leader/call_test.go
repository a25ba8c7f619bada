package leader

import (
	"errors"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// reportExit begins a call in which w1 reports that its task has ended.
func reportExit(t *testing.T) (*cluster, *Call, state.Command) {
	c := newCluster(t, model.Format2)
	c.start(0, &model.Launch{})
	exit := model.Status{ID: model.TaskID{Run: c.view.Run(model.Ref{Job: 1}).ID}, Phase: model.Ended, Outcome: model.Exited}
	call := c.workers.NewCall(&model.SyncRequest{Worker: "w1", Incarnation: 1, Sequence: 100, Offer: offerOf(model.Format2), Tasks: []model.Status{exit}})
	return c, call, call.Step(Input{View: c.view}).Propose
}

// settle steps a call for as long as it asks for another Step at once.
func settle(call *Call, in Input) Ready {
	ready := call.Step(in)
	for in.Outcome = nil; ready.Answer == nil && ready.Deadline == 0; {
		ready = call.Step(in)
	}
	return ready
}

func TestReplyToAnExitWaitsBrieflyForAPass(t *testing.T) {
	for name, last := range map[string]Input{"a pass": {Scheduled: 1000}, "the timeout": {Now: passTimeout}} {
		c, call, report := reportExit(t)
		c.view = c.view.Fork()
		c.log(report)
		ready := settle(call, Input{View: c.view, Outcome: &Outcome{Index: c.view.Index}, Scheduled: c.view.Index - 1})
		if ready.WakeOn != PassCompleted || ready.Deadline != passTimeout {
			t.Fatalf("once the exit is logged it asks for %+v", ready)
		}
		if last.View = c.view; settle(call, last).Answer == nil {
			t.Errorf("there is no answer after %s", name)
		}
	}
}

func TestOnlyDisksLetAReplyOvertakeItsReport(t *testing.T) {
	c, call, _ := reportExit(t)
	if ready := settle(call, Input{View: c.view, Now: MaxHold}); ready.Answer != nil || ready.Deadline != 2*MaxHold {
		t.Fatalf("with good disks it asks for %+v", ready)
	}
	if ready := settle(call, Input{View: c.view, Now: 2 * MaxHold, WaitsForDisks: true}); ready.Answer == nil || len(ready.Answer.Reply.Tasks) != 1 {
		t.Errorf("with a hung disk it asks for %+v", ready)
	}

	c, call, _ = reportExit(t)
	refusal := &Outcome{Err: stallError(errors.New("the disk is full"), false)}
	if ready := settle(call, Input{View: c.view, Outcome: refusal}); ready.Answer != nil || ready.Deadline != MaxHold {
		t.Fatalf("in a stall it asks for %+v", ready)
	}
	if ready := settle(call, Input{View: c.view, Now: MaxHold}); ready.Answer == nil || ready.Answer.Err != nil {
		t.Errorf("after its hold it asks for %+v", ready)
	}
}

func TestSchedulerPausesAfterAFailure(t *testing.T) {
	c, plan := newCluster(t, model.Format2), &state.Schedule{Start: []state.Start{{}}}
	scheduler, in := Scheduler{Pass: func(*state.State) *state.Schedule { return plan }}, Input{View: c.view, Now: time.Second}
	for _, step := range []struct {
		outcome Outcome
		want    Ready
	}{
		{Outcome{Err: errors.New("refused")}, Ready{Deadline: time.Second + retryPause}},
		{Outcome{}, Ready{Scheduled: c.view.Index}},
	} {
		if ready := scheduler.Step(in); ready.Propose != plan || ready.Deadline != Never {
			t.Fatalf("a pass gave %+v", ready)
		}
		after := in
		after.Outcome = &step.outcome
		if got := scheduler.Step(after); got.Propose != nil || got.Deadline != step.want.Deadline || got.Scheduled != step.want.Scheduled {
			t.Errorf("after %+v it asks for %+v", step.outcome, got)
		}
	}
}
