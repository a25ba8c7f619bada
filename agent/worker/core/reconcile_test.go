package core

import (
	"slices"
	"testing"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func taskOf(job model.JobID) model.TaskID {
	return model.TaskID{Run: model.RunID{Ref: model.Ref{Job: job}, Serial: 1}}
}

func assigning(id model.TaskID, placement model.Placement, launch model.Launch) *model.SyncReply {
	return &model.SyncReply{Tasks: []model.Assignment{{ID: id, Placement: &placement}}, Launches: []model.StepLaunch{{Launch: &launch}}}
}

func TestNothingStartsWhileAStrayLives(t *testing.T) {
	stray, r := taskOf(1), NewReconciler(Config{})
	r.Adopt(protocol.Hello{Tasks: []model.Status{{ID: stray, Phase: model.Running}}})
	reply := assigning(taskOf(2), model.Placement{}, model.Launch{})
	if commands, _ := r.Reconcile(r.Call(), 0, reply); len(commands.Start) != 0 || len(commands.Control) != 1 || !commands.Control[0].Control.Kill {
		t.Fatalf("beside a stray, the orders are %+v", commands)
	}
	r.Observe(protocol.Update{Tasks: []model.Status{{ID: stray, Phase: model.Ended}}})
	if commands, _ := r.Reconcile(r.Call(), 0, reply); len(commands.Start) != 1 || !slices.Equal(commands.Forget, []model.TaskID{stray}) {
		t.Fatalf("after its end, the orders are %+v", commands)
	}
}

func TestATaskInheritsNothingFromTheJobThatSubmittedIt(t *testing.T) {
	offer, _ := WithResource(model.Offer{}, "gpu=2")
	r := NewReconciler(Config{Offer: offer})
	r.Adopt(protocol.Hello{})
	launch := model.Launch{Env: model.TextOf("A=1\x00XCE_JOB_ID=9\x00XCE_ARRAY_INDEX=3\x00CUDA_VISIBLE_DEVICES=1")}
	commands, _ := r.Reconcile(r.Call(), 0, assigning(taskOf(2), model.Placement{ArrayIndex: -1}, launch))
	for entry, want := range map[string]bool{
		"A=1": true, "XCE_JOB_ID=2": true, "CUDA_VISIBLE_DEVICES=": true,
		"XCE_JOB_ID=9": false, "XCE_ARRAY_INDEX=3": false, "CUDA_VISIBLE_DEVICES=1": false,
	} {
		if slices.Contains(commands.Start[0].Env, entry) != want {
			t.Errorf("%s is there: want %v, in %q", entry, want, commands.Start[0].Env)
		}
	}
}

func TestAStepsHostsAreListedOnlyOnce(t *testing.T) {
	r, second := NewReconciler(Config{}), taskOf(1)
	r.Adopt(protocol.Hello{})
	reply := assigning(taskOf(1), model.Placement{Hosts: []string{"a", "b"}, HostTasks: []int32{2, 1}}, model.Launch{})
	second.Rank = 1
	reply.Tasks = append(reply.Tasks, model.Assignment{ID: second, Placement: &model.Placement{}})
	commands, _ := r.Reconcile(r.Call(), 0, reply)
	if env := commands.Start[1].Env; !slices.Contains(env, "XCE_HOSTS=a,b") || !slices.Contains(env, "XCE_HOST_TASKS=2,1") {
		t.Errorf("the second task has %q", env)
	}
}

func TestAnEndIsKeptUntilACallHasCarriedIt(t *testing.T) {
	id, r := taskOf(1), NewReconciler(Config{})
	r.Adopt(protocol.Hello{Tasks: []model.Status{{ID: id, Phase: model.Running}}})
	call := r.Call()
	r.Observe(protocol.Update{Tasks: []model.Status{{ID: id, Phase: model.Ended, Code: 93}}})
	if commands, _ := r.Reconcile(call, 0, &model.SyncReply{}); !commands.Empty() || !r.HasNews() {
		t.Fatalf("before the end was told, the orders are %+v", commands)
	}
	if commands, _ := r.Reconcile(r.Call(), 0, &model.SyncReply{}); !slices.Equal(commands.Forget, []model.TaskID{id}) {
		t.Fatalf("after that they are %+v", commands)
	}
}

func TestAStuckTaskAndAFaultAreNewsUntilACallHasCarriedThem(t *testing.T) {
	id, r := taskOf(1), NewReconciler(Config{})
	r.Adopt(protocol.Hello{Tasks: []model.Status{{ID: id, Phase: model.Starting}}})
	reply := &model.SyncReply{Tasks: []model.Assignment{{ID: id}}}
	for _, update := range []protocol.Update{{Tasks: []model.Status{{ID: id, Phase: model.Starting, Detail: "there"}}}, {Fault: "full"}} {
		early := r.Call()
		r.Observe(update)
		if r.Reconcile(early, 0, reply); !r.HasNews() {
			t.Errorf("%+v is no news", update)
		}
		if r.Reconcile(r.Call(), 0, reply); r.HasNews() {
			t.Errorf("%+v is still news", update)
		}
	}
}
