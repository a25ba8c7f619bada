package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"xce/fsm/model"
)

// newMixedRig has two hosts with 8 slots and 4 GPUs. The cores of w2 have two threads each.
func newMixedRig(t *testing.T) *rig {
	r := newRig(t)
	r.do(controller("c1", model.Format2))
	for i, name := range []string{"w1", "w2"} {
		r.do(&Enroll{Node: model.Node{Name: name}})
		r.do(&Report{Worker: name, Sequence: r.Index, Offer: &model.Offer{
			Capacity: model.AmountsOf(map[string]int64{model.Slots: 8, model.Mem: 8 << 30, model.GPU: 4}),
			Devices:  []model.Devices{{Resource: model.GPU, IDs: []string{"0", "1", "2", "3"}}},
			Topology: model.Topology{Threads: 8, ThreadsPerCore: int32(i + 1)}, Format: model.Format2,
		}})
	}
	return r
}

func asking(edit func(*model.Request)) func(*model.Spec) {
	return func(spec *model.Spec) { edit(spec.Request) }
}

func TestAPlacementMustMakeUpTheGPUs(t *testing.T) {
	r := newMixedRig(t)
	r.submit(asking(func(r *model.Request) { r.Hosts, r.Tasks, r.GPUs.Total = 2, 2, 3 }))
	r.submit(asking(func(r *model.Request) { r.Hosts, r.Tasks, r.GPUs.TasksEach = 0, 4, 2 }))
	for _, c := range []struct {
		job   string
		parts []HostTasks
		want  int32
	}{
		{"1", []HostTasks{{"w1", 1, false}, {"w2", 1, false}}, 0}, {"1", []HostTasks{{"w1", 1, true}, {"w2", 1, true}}, 0}, {"1", []HostTasks{{"w1", 1, false}, {"w2", 1, true}}, 1},
		{"2", []HostTasks{{"w1", 3, false}, {"w2", 1, false}}, 0}, {"2", []HostTasks{{"w1", 2, true}, {"w2", 2, false}}, 0}, {"2", []HostTasks{{"w1", 2, false}, {"w2", 2, false}}, 1},
	} {
		if got := r.do(&Schedule{Start: []Start{{Ref: r.ref(c.job), Parts: c.parts}}}).Count; got != c.want {
			t.Errorf("%+v started %d jobs", c, got)
		}
	}
	if got := fmt.Sprint(r.Run(r.ref("1")).Allocation.DevicesOn("w2", model.GPU), r.Run(r.ref("2")).Allocation.DevicesOn("w2", model.GPU)); got != "[0 1] [2]" {
		t.Errorf("on w2 they have the GPUs %s", got)
	}
}

func TestModifyReplacesWhatDependsOnTheHost(t *testing.T) {
	r := newMixedRig(t)
	r.submit(asking(func(r *model.Request) { r.Hosts, r.Tasks, r.GPUs.Total, r.AllMem = 2, 2, 3, true }))
	r.submit(asking(func(r *model.Request) { r.Exclusive, r.AllResources = true, true }))
	modify := func(job model.JobID, change Change) *model.Request {
		r.do(r.as(ann, &Modify{Target: model.Target{Job: job}, Change: change}))
		return r.Job(job).Request
	}
	if got := modify(1, Change{Tasks: new(int32(6))}); got.Hosts != 2 || got.GPUsInAll() != 3 || !got.AllMem {
		t.Errorf("with more tasks it asks for %+v", got)
	}
	if got := modify(1, Change{PerTask: model.Amounts{{Name: model.Mem, N: 1}}, PerHost: model.Amounts{{Name: model.GPU}}}); got.GPUsInAll() != 0 || got.AllMem {
		t.Errorf("with some memory and no GPUs it asks for %+v", got)
	}
	if got := modify(2, Change{Exclusive: new(false)}); got.AllResources {
		t.Errorf("on a shared host it asks for %+v", got)
	}
}

func TestOldControllersGetTheSameGPUsOnEachHost(t *testing.T) {
	r := newRig(t)
	r.do(controller("c1", model.Format1))
	fitted := r.Downgrade(submission(asking(func(r *model.Request) {
		r.Hosts, r.Tasks, r.GPUs.PerTask, r.AllMem, r.Exclusive, r.AllResources = 2, 3, 1, true, true, true
	})))
	if request := fitted.(*Submit).Spec.Request; r.CheckFormat(fitted) != nil || request.PerHost.Get(model.GPU) != 2 {
		t.Errorf("it became %+v, and the gate says %v", request, r.CheckFormat(fitted))
	}
	for _, edit := range []func(*model.Request){
		func(r *model.Request) { r.Hosts, r.GPUs.PerTask = 0, 1 }, func(r *model.Request) { r.Container = true }, func(r *model.Request) { r.Cores.Threads = 1 },
	} {
		if submit := submission(asking(edit)); r.CheckFormat(r.Downgrade(submit)) == nil {
			t.Errorf("%+v passed the gate", submit.Spec.Request)
		}
	}
}

// The rig recounts the busy slots after each command.
func TestStepsHoldWholeCoresAndGPUsOfTheirOwn(t *testing.T) {
	started := 0
	for seed := range uint64(8) {
		r, dice := newMixedRig(t), rand.New(rand.NewPCG(seed, 0))
		r.submit(asking(func(r *model.Request) { r.Hosts, r.Tasks, r.GPUs.PerTask, r.Cores.Threads = 2, 7, 1, 1 }))
		r.do(&Schedule{Start: []Start{{Ref: r.ref("1"), Parts: []HostTasks{{Host: "w1", Tasks: 4}, {Host: "w2", Tasks: 3}}}}})
		for range 30 {
			layout := &model.Layout{Hosts: 1 + dice.Int32N(2), Tasks: 2 + dice.Int32N(3), Slots: 1}
			want := int64(layout.Tasks)
			switch dice.IntN(3) {
			case 0:
				layout.GPUs, layout.GPUsPerTask = new(int64(1)), true
			case 1:
				want = 2 + dice.Int64N(3)
				layout.GPUs, layout.GPUsInAll = new(want), true
			default:
				layout.Tasks, layout.TasksPerGPU, want = 4, 2, 2
			}
			command := &StartStep{Target: model.Target{Job: 1}, Layout: layout, Launch: &model.Launch{}, Cores: model.CoreUse{Threads: 1}}
			if number := r.do(r.as(ann, command)).Step; number != 0 {
				started++
				step := r.Step(r.ref("1"), number)
				if got := int64(len(step.GPUs[0]) + len(step.GPUs[1])); got != want || step.Held(0) != 1 || step.Held(1) != 2 {
					t.Fatalf("seed %d: %+v holds %d GPUs, not %d, and %v slots", seed, layout, got, want, step.HeldOn)
				}
			}
			run := r.Run(r.ref("1"))
			for i, held := range r.TakenGPUs(run, layout) {
				share := &run.Allocation.Shares[i]
				if len(slices.Compact(slices.Clone(held))) != len(held) || len(held) > len(share.GPUs()) || run.StepSlots[i] > share.Amounts.Get(model.Slots) {
					t.Fatalf("seed %d: on %s, steps hold the GPUs %v and %d slots", seed, share.Host, held, run.StepSlots[i])
				}
			}
			report := &Report{Worker: []string{"w1", "w2"}[dice.IntN(2)], Sequence: r.Index, Seen: r.Index}
			for task := range r.TasksOn(report.Worker) {
				if task.ID.Step > 0 && dice.IntN(4) > 0 {
					report.Tasks = append(report.Tasks, model.Status{ID: task.ID, Phase: model.Ended, Outcome: model.Exited})
				}
			}
			r.do(report)
		}
	}
	if started < 50 {
		t.Errorf("only %d steps started, so little was tested", started)
	}
}
