package state

import (
	"testing"

	"xce/fsm/model"
)

func holdingAll(label string) *Control {
	hold := control(model.ActionHold, label)
	hold.HoldRunning, hold.AdminHold = true, true
	return hold
}

func TestAHoldOfARunningJobActsOnceItIsRequeued(t *testing.T) {
	r := newRulesRig(t)
	requeue := func() {
		r.do(r.as(ann, control(model.ActionRequeue, "1")))
		r.report("1", "w1", model.Exited, codeTerminated)
	}
	r.submit()
	r.start("1", "w1")
	r.expectRefused(ann, control(model.ActionHold, "1"), "already started")
	r.do(r.as(ann, holdingAll("1")))
	r.do(r.as(ann, control(model.ActionRelease, "1")))
	requeue()
	r.expect("1", "ready")

	r.start("1", "w1")
	r.do(r.as(operator, holdingAll("1")))
	r.do(r.as(ann, holdingAll("1")))
	r.expectRefused(ann, control(model.ActionRelease, "1"), "an admin has held job 1,")
	requeue()
	r.expect("1", "blocked")
	r.expectRefused(ann, control(model.ActionRelease, "1"), "an admin has held job 1,")
	r.do(r.as(operator, control(model.ActionRelease, "1")))

	r.start("1", "w1")
	requeue()
	r.expect("1", "ready")
}
