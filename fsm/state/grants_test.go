package state

import (
	"testing"
	"time"

	"xce/fsm/model"
)

func TestAnOwnerCannotEnlargeAJobWhosePriorityAnAdminRaised(t *testing.T) {
	for words, grant := range map[string]Change{"raised the priority": {Priority: new(int32(50))}, "may not use": {Queue: new("urgent")}} {
		r := newRulesRig(t)
		r.policy(func(p *model.Policy) {
			p.Queues = append(p.Queues, model.Queue{Name: "urgent", Priority: 1, Allowed: model.People{Users: []string{"bob"}}})
		})
		r.submit(array("1-5%2"), lasting(time.Hour))
		r.do(r.as(operator, changing("1", grant)))
		for _, more := range []Change{
			{Tasks: new(int32(2))}, {Exclusive: new(true)}, {Retries: new(int32(9))}, {Throttle: new(int32(0))},
			{PerTask: model.Amounts{{Name: model.Slots, N: 4}}}, {PerHost: model.Amounts{{Name: "vcs", N: 1}}},
		} {
			r.expectRefused(ann, changing("1", more), words)
		}
		r.expectRefused(ann, limiting("1", 0), words)
		r.do(r.as(ann, limiting("1", time.Minute)))
		r.do(r.as(ann, changing("1", Change{Name: new("other"), Throttle: new(int32(1))})))
		r.do(r.as(operator, limiting("1", time.Hour)))
		r.do(r.as(ann, changing("1", Change{Tasks: new(int32(2)), Priority: new(int32(0)), Queue: new("normal")})))
	}
}

func TestAnOwnersRequeueEndsARaisedPriority(t *testing.T) {
	r := newRulesRig(t)
	r.submit()
	r.do(r.as(operator, changing("1", Change{Priority: new(int32(50))})))
	for _, c := range []struct {
		by   model.Caller
		rank int32
	}{{operator, 50}, {ann, 0}} {
		r.runToEnd("1", 0)
		r.do(r.as(c.by, control(model.ActionRequeue, "1")))
		if got := r.Job(1).Request.GlobalPriority(); got != c.rank {
			t.Errorf("requeued by %s, it has rank %d", c.by.Name, got)
		}
	}
}

func TestAnAdminsHoldOfARunningJobOutlastsAKill(t *testing.T) {
	r, hold := newRulesRig(t), control(model.ActionHold, "1")
	r.submit()
	r.start("1", "w1")
	hold.HoldRunning = true
	r.do(r.as(operator, hold))
	r.do(r.as(ann, control(model.ActionKill, "1")))
	r.expectRefused(ann, control(model.ActionRequeue, "1"), "an admin has held")
	r.report("1", "w1", model.Exited, codeTerminated)
	r.expectRefused(ann, control(model.ActionRequeue, "1"), "an admin has held")
	r.do(r.as(operator, control(model.ActionRequeue, "1")))
	r.expect("1", "ready")
}
