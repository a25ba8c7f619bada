package state

import (
	"testing"
	"time"

	"xce/fsm/model"
)

func TestModifyKeepsRunsWithinTheirOwnQueue(t *testing.T) {
	r := newRig(t, "w1")
	r.policy(func(p *model.Policy) {
		p.Queues = []model.Queue{{Name: "short", Default: true, MaxTime: time.Hour}, {Name: "long"}}
	})
	r.submit(array("1-2"))
	r.start("1_1", "w1")
	whole := model.Target{Job: 1}
	r.do(r.as(ann, &Modify{Target: whole, Change: Change{Queue: new("long")}}))
	for _, limit := range []time.Duration{0, 2 * time.Hour} {
		r.try(r.as(ann, &Modify{Target: whole, Limit: &limit}))
		if got := r.Run(r.ref("1_1")).Request.Limit; got != time.Hour {
			t.Fatalf("a run in a queue of one hour has the limit %s", got)
		}
	}
	waiting, _ := model.ParseTarget("1_2")
	r.do(r.as(ann, &Modify{Target: waiting, Limit: new(2 * time.Hour)}))
}

func TestModifyToNoMemoryGivesTheQueuesDefault(t *testing.T) {
	r := newRig(t)
	r.policy(func(p *model.Policy) { p.Queues = []model.Queue{{Name: "q", Default: true, DefaultMem: 1 << 30}} })
	r.submit()
	r.do(r.as(ann, &Modify{Target: model.Target{Job: 1}, Change: Change{PerTask: model.Amounts{{Name: model.Mem}}}}))
	if got := r.Job(1).Request.PerTask.Get(model.Mem); got != 1<<30 {
		t.Fatalf("the job asks for %d bytes", got)
	}
}
