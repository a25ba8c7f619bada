package state

import (
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
)

func (r *rig) offer(host string, edit func(*model.Offer)) {
	offer := r.Host(host).Offer
	edit(&offer)
	r.do(&Report{Worker: host, Sequence: r.Index, Seen: r.Index, Offer: &offer})
}

// hookedRig has job 1 placed on two hosts with hooks, and its command on the first alone.
func hookedRig(t *testing.T) *rig {
	r := newRig(t, "w1", "w2")
	for _, host := range []string{"w1", "w2"} {
		r.offer(host, func(offer *model.Offer) { offer.HasHooks = true })
	}
	r.submit(twoHosts, func(spec *model.Spec) { spec.Spread = model.Once })
	r.start("1", "w1", "w2")
	return r
}

// tell reports on one step of job 1.
func (r *rig) tell(host string, step uint32, status model.Status) {
	r.Helper()
	for task := range r.TasksOn(host) {
		if status.ID = task.ID; task.ID.Step == step {
			r.do(&Report{Worker: host, Sequence: r.Index, Seen: r.Index, Tasks: []model.Status{status}})
			return
		}
	}
	r.Fatalf("%s has no task of step %d", host, step)
}

func (r *rig) passPrologs() {
	r.tell("w1", model.HookStep, model.Status{Phase: model.Running})
	r.tell("w2", model.HookStep, model.Status{Phase: model.Running})
}

func endedAs(outcome model.Outcome, detail string) model.Status {
	return model.Status{Phase: model.Ended, Outcome: outcome, Detail: detail}
}

func (r *rig) expectDrain(host string, state model.WorkerState, reason string) {
	r.Helper()
	if h := r.Host(host); h.State() != state || h.DrainReason != reason {
		r.Fatalf("%s is %s for %q, want %s for %q", host, h.State(), h.DrainReason, state, reason)
	}
}

func TestHooksHoldARunUntilTheLastEpilog(t *testing.T) {
	r := hookedRig(t)
	r.passPrologs()
	r.tell("w1", 0, endedAs(model.Exited, ""))
	r.tell("w1", model.HookStep, endedAs(model.Exited, ""))
	r.expect("1", "ending")
	r.expectSlots("w2", 1)
	r.tell("w2", model.HookStep, endedAs(model.HostFault, "epilog exited with 1"))
	r.expect("1", "done")
	r.expectSlots("w2", 0)
	r.expectDrain("w2", model.Drained, "hook failed: epilog exited with 1")
}

func TestAnEpilogThatFailsAfterARebootIsNoFailedLaunch(t *testing.T) {
	for format, want := range map[uint8]model.Reason{model.Format1: model.LaunchFailed, model.Format2: model.HostLost} {
		r := hookedRig(t)
		r.do(controller("c1", format))
		r.passPrologs()
		failed := endedAs(model.HostFault, "epilog exited with 1")
		failed.ID = model.TaskID{Run: r.Run(r.ref("1")).ID, Step: model.HookStep}
		r.do(&Report{Worker: "w1", Boot: "next", Sequence: r.Index, Tasks: []model.Status{failed}})
		r.tell("w2", model.HookStep, endedAs(model.Exited, ""))
		r.expect("1", string(want))
		r.expectDrain("w1", model.Drained, "hook failed: epilog exited with 1")
	}
}

func TestHooksCostAJobNothingBeforeItHasBegun(t *testing.T) {
	for name, mishap := range map[string]func(*rig){
		"a prolog fails": func(r *rig) {
			r.tell("w1", model.HookStep, endedAs(model.HostFault, "prolog exited with 1"))
			r.tell("w1", 0, endedAs(model.CanceledBeforeStart, ""))
		},
		"a host is lost in its prolog": func(r *rig) { r.lose("w1") },
		"a host is lost before it hears that the prologs have passed": func(r *rig) {
			told := r.Index
			r.passPrologs()
			r.do(&DeclareLost{Worker: "w1", Epoch: r.Host("w1").Epoch, LastSentIndex: told})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := hookedRig(t)
			mishap(r)
			r.expect("1", "ending")
			r.tell("w2", model.HookStep, endedAs(model.Exited, ""))
			r.expect("1", "ready")
			if run := r.Run(r.ref("1")); run.Attempt != 0 || run.Retried != 0 {
				t.Errorf("the run counts: %+v", run)
			}
		})
	}
}

func TestHooksDoNotLetABegunJobStartAgain(t *testing.T) {
	r := hookedRig(t)
	r.passPrologs()
	r.lose("w1")
	r.tell("w2", model.HookStep, endedAs(model.Exited, ""))
	r.expect("1", "host-lost")
}

func TestHealthUndoesOnlyItsOwnDrain(t *testing.T) {
	r := hookedRig(t)
	ail := func(text string) { r.offer("w1", func(offer *model.Offer) { offer.HealthError = text }) }
	ail("hot")
	r.expectDrain("w1", model.Draining, "health check failed: hot")
	if r.try(&Drain{Worker: "w1", Resume: true}).Refusal == nil {
		t.Error("a host was resumed while its check fails")
	}
	ail("")
	r.expectDrain("w1", model.WorkerOK, "")

	ail("hot")
	r.do(&Drain{Worker: "w1"})
	ail("")
	r.expectDrain("w1", model.Draining, "")
	ail("cold")
	r.do(&Drain{Worker: "w1", Resume: true})
	r.expectDrain("w1", model.Draining, "health check failed: cold")

	r.tell("w1", model.HookStep, endedAs(model.HostFault, "prolog exited with 1"))
	ail("")
	r.expectDrain("w1", model.Draining, "hook failed: prolog exited with 1")
}

func TestPrologsUseNoneOfTheTimeLimit(t *testing.T) {
	r := newRig(t, "w1")
	r.offer("w1", func(offer *model.Offer) { offer.HasHooks = true })
	r.submit(func(spec *model.Spec) { spec.Request.Limit = time.Hour })
	r.start("1", "w1")
	ref := r.ref("1")
	offset := func() time.Duration {
		started := r.do(&StartStep{Target: model.Target{Job: 1}, Launch: &model.Launch{}})
		return r.Step(ref, started.Step).Options.Offset
	}
	r.sleep(5 * time.Minute)
	if got := offset(); got != 0 {
		t.Errorf("a step that waits for the prolog is warned %s early", got)
	}
	r.tell("w1", model.HookStep, model.Status{Phase: model.Running})
	began := r.Now
	if left := r.Run(ref).Deadline().Sub(began); left != time.Hour {
		t.Errorf("the command has %s by the scheduler's count", left)
	}
	r.sleep(time.Minute)
	if got := offset(); got != r.Now.Sub(began) {
		t.Errorf("a step began %s into the command, want %s", got, r.Now.Sub(began))
	}
}

func TestCheckRecountsWhatARunWaitsFor(t *testing.T) {
	r := hookedRig(t)
	r.do(&StartStep{Target: model.Target{Job: 1}, Launch: &model.Launch{}, Layout: &model.Layout{Tasks: 1, Hosts: 1, Slots: 1}})
	for fault, damage := range map[string]func(*model.Run){
		"slots as held by steps": func(run *model.Run) { run.StepSlots = nil },
		"prologs":                func(run *model.Run) { run.PendingPrologs-- },
	} {
		damaged := r.Fork()
		damaged.editRun(r.ref("1"), damage)
		if err := damaged.Check(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("a wrong count of %s: %v", fault, err)
		}
	}
}
