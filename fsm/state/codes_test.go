package state

import (
	"testing"

	"xce/fsm/model"
)

func TestAReceiptKeepsACodeOnlyIfEveryControllerCanReadIt(t *testing.T) {
	for code, edit := range map[model.Code]func(*model.Spec){
		model.BadDependency: after("ok:99"),
		model.NoSuchQueue:   func(spec *model.Spec) { spec.Request.Queue = "none" },
	} {
		for format, kept := range map[uint8]model.Code{model.Format1: "", model.Format2: code} {
			r := newRig(t)
			r.do(controller("c1", format))
			once := r.as(ann, submission(edit))
			first, repeat := r.try(once).Refusal, r.try(once).Refusal
			if first.Code != code || repeat.Code != kept || repeat.Message != first.Message {
				t.Errorf("%s in format %d: got %#v, and then %#v", code, format, first, repeat)
			}
		}
	}
}

func TestTheFormatCheckSaysThatAControllerIsTooOld(t *testing.T) {
	r := newRig(t)
	r.do(controller("c1", model.Format1))
	if err := r.CheckFormat(submission(func(spec *model.Spec) { spec.Singleton = true })); model.CodeOf(err) != model.TooOld {
		t.Errorf("got %#v", err)
	}
}

func TestTheLaunchFailureThatAHostReportsOverridesItsDetail(t *testing.T) {
	for _, c := range []struct {
		detail     string
		said, want model.LaunchFailure
	}{
		{`cannot enter "/cannot run "`, model.FailedSetup, model.FailedSetup},
		{"in other words", model.FailedCommand, model.FailedCommand},
		{`cannot run "/none"`, "", model.FailedCommand},
		{`cannot enter "/none"`, "", model.FailedSetup},
		{"", "", ""},
	} {
		r := newestRig(t, "w1")
		r.submit()
		r.start("1", "w1")
		r.startStep()
		r.tell("w1", 1, model.Status{Phase: model.Ended, Outcome: model.JobFault, Code: model.CodeNotFound, Detail: c.detail, Unlaunched: c.said})
		if got := r.Step(r.ref("1"), 1).LaunchFailure(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestATaskPreparesItsImageOnlyWhileItsHostSaysSo(t *testing.T) {
	r := newestRig(t, "w1")
	r.submit()
	r.start("1", "w1")
	for _, status := range []model.Status{{Detail: "pulling", PreparesImage: true}, {Detail: "opening a file"}} {
		status.Phase = model.Starting
		r.tell("w1", 0, status)
		if task := r.Task("w1", model.TaskID{Run: r.run().ID}); task.PreparesImage != status.PreparesImage {
			t.Errorf("got %+v", task)
		}
	}
}

func TestAnAdminsDrainIsNoFaultWhateverItsReason(t *testing.T) {
	r := newestRig(t, "w1")
	r.do(&Drain{Worker: "w1", Reason: HookFailed + "being mended"})
	if cause := DrainCause(r.Host("w1").Worker); cause != model.DrainedByAdmin {
		t.Errorf("the cause is %d", cause)
	}
	if r.do(&Drain{Worker: "w1", Resume: true}); r.Host("w1").DrainedFor != 0 {
		t.Errorf("the cause outlasts the drain: %+v", r.Host("w1").Worker)
	}
}

func TestWhoKilledOrRequeuedIsInAFieldWhicheverFormatStoredIt(t *testing.T) {
	for _, format := range []uint8{model.Format1, model.Format2} {
		r := newRig(t, "w1")
		r.do(controller("c1", format))
		for range 3 {
			r.submit()
		}
		r.start("1", "w1")
		r.start("2", "w1")
		r.do(r.as(ann, &Control{Action: model.ActionKill, Targets: []model.Target{{Job: 1}, {Job: 3}}}))
		r.do(r.as(ann, &Control{Action: model.ActionRequeue, Targets: []model.Target{{Job: 2}}}))
		for record := range r.Records() {
			if needs := model.FormatOf(record); needs > format {
				t.Errorf("in format %d, a record needs format %d: %+v", format, needs, record)
			}
		}
		restored, err := r.Rebuild(nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range []*State{r.State, restored} {
			killed, requeued := s.Run(r.ref("1")), s.Run(r.ref("2"))
			got := [...]string{killed.KilledBy(), killed.RequeuedBy(), requeued.KilledBy(), requeued.RequeuedBy(), s.Job(3).EndedUnstarted[0].KilledBy}
			if got != [...]string{"ann", "", "", "ann", "ann"} || KillCause(killed) != model.ByCancel || KillCause(requeued) != model.ByRequeue {
				t.Errorf("in format %d: got %q", format, got)
			}
		}
	}
}
