package state

import (
	"maps"
	"testing"

	"xce/fsm/model"
)

func inProject(name string) func(*model.Spec) {
	return func(spec *model.Spec) { spec.Request.Project = name }
}

func atMost(resource string, n int64) model.Amounts { return model.Amounts{{Name: resource, N: n}} }

func TestPendingBoundsWaitingElements(t *testing.T) {
	r := newRulesRig(t)
	r.submit(array("1-3"))
	r.policy(func(p *model.Policy) {
		p.Queues = []model.Queue{{Name: "normal", Default: true}, {Name: "free"}}
		p.Limits = []model.Limit{{Name: "backlog", Match: model.Match{Queues: []string{"normal"}}, Per: model.Per{User: true}, Max: atMost(model.Pending, 5)}}
	})
	const full = "limit backlog allows 5 pending"
	r.expectRefused(ann, submission(array("1-1000")), full)
	bulk := submission(array("1-2"))
	bulk.Variants = make([]Variant, 2)
	r.expectRefused(ann, bulk, full)
	r.submit(array("1-2"))
	r.expectRefused(ann, submission(), full)
	r.do(r.as(bob, submission(belongingTo(bob))))

	r.submit(func(spec *model.Spec) { spec.Request.Queue = "free" })
	r.expectRefused(ann, changing("4", Change{Queue: new("normal")}), full)
	r.do(r.as(ann, changing("2", Change{Project: new("chip")})))
	r.runToEnd("1_1", 0)
	r.do(r.as(ann, changing("4", Change{Queue: new("normal")})))
	r.expectRefused(ann, control(model.ActionRequeue, "1_1"), full)

	if got := maps.Collect(r.Pending(0)); !maps.Equal(got, map[Instance]int64{{User: "ann"}: 5, {User: "bob"}: 1}) {
		t.Errorf("the counts are %v", got)
	}
}

func TestPendingHoldsFromTheSecondFormat(t *testing.T) {
	r := newRig(t)
	r.policy(func(p *model.Policy) { p.Limits = []model.Limit{{Name: "backlog", Max: atMost(model.Pending, 1)}} })
	r.submit(array("1-2"))
	r.do(controller("c1", model.Format2))
	r.expectRefused(ann, submission(), "has 2")
}
