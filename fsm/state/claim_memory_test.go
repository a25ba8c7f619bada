package state

import (
	"testing"

	"xce/fsm/model"
)

func TestMemoryIsCappedOnlyOnceEveryControllerWould(t *testing.T) {
	r := newRig(t, "w1")
	r.do(controller("controller", model.Format1))
	r.policy(func(p *model.Policy) {
		p.Limits = []model.Limit{{Name: "m", Max: model.Amounts{{Name: model.Mem, N: 1 << 30}}}}
	})
	r.submit(array("1-4"))
	r.start("1_1", "w1")
	r.start("1_2", "w1")
	if run := r.Run(r.ref("1_2")); model.FormatOf(run) != model.Format1 {
		t.Errorf("an old controller could not read %+v", run.Allocation)
	}
	r.do(controller("controller", model.Format2))
	r.start("1_3", "w1")
	if got := r.Run(r.ref("1_3")).Allocation.MemCap(); got != 1<<30 || r.place("1_4", "w1") {
		t.Errorf("the first has a cap of %d, and the second must wait for it", got)
	}
}

func TestDefaultMemoryForEachSlotFollowsAModify(t *testing.T) {
	const gb = 1 << 30
	each := func(name string, n int64) Change { return Change{PerTask: model.Amounts{{Name: name, N: n}}} }
	slots, mem := func(n int64) Change { return each(model.Slots, n) }, func(n int64) Change { return each(model.Mem, n) }
	to := func(queue string) Change { return Change{Queue: &queue} }
	exclusive := func(is bool) Change { return Change{Exclusive: &is} }
	for name, c := range map[string]struct {
		given   int64
		changes []Change
		want    int64
	}{
		"as submitted":                   {want: 2 * gb},
		"more slots":                     {changes: []Change{slots(3)}, want: 3 * gb},
		"up to max_mem":                  {changes: []Change{slots(model.MaxSlots)}, want: 4 * gb},
		"and down again":                 {changes: []Change{slots(9), slots(1)}, want: gb},
		"more tasks":                     {changes: []Change{{Tasks: new(int32(5))}}, want: 2 * gb},
		"given, though it is the same":   {given: 2 * gb, changes: []Change{slots(3), to("double")}, want: 2 * gb},
		"given later":                    {changes: []Change{mem(2 * gb), slots(3)}, want: 2 * gb},
		"taken away":                     {given: gb, changes: []Change{mem(0), slots(3)}, want: 3 * gb},
		"another default for each slot":  {changes: []Change{to("double"), slots(3)}, want: 6 * gb},
		"a default for each task":        {changes: []Change{to("flat"), slots(3)}, want: 5 * gb},
		"no default":                     {changes: []Change{to("none"), slots(3)}},
		"there and back":                 {changes: []Change{to("none"), to("q"), slots(3)}, want: 3 * gb},
		"exclusive, and capped instead":  {changes: []Change{exclusive(true)}},
		"no longer exclusive":            {changes: []Change{exclusive(true), slots(3), exclusive(false)}, want: 3 * gb},
		"exclusive with memory it named": {given: gb, changes: []Change{exclusive(true)}, want: gb},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.do(controller("controller", model.Format2))
			r.policy(func(p *model.Policy) {
				p.Queues = []model.Queue{
					{Name: "q", Default: true, DefaultMemPerSlot: gb, MaxMem: 4 * gb},
					{Name: "double", DefaultMemPerSlot: 2 * gb}, {Name: "flat", DefaultMem: 5 * gb}, {Name: "none"},
				}
			})
			r.submit(func(spec *model.Spec) { spec.Request.PerTask = slots(2).PerTask.With(model.Mem, c.given) })
			for _, change := range c.changes {
				r.do(r.as(ann, &Modify{Target: model.Target{Job: 1}, Change: change}))
			}
			if got := r.Job(1).Request.PerTask.Get(model.Mem); got != c.want {
				t.Errorf("it has %d bytes, want %d", got, c.want)
			}
		})
	}
}
