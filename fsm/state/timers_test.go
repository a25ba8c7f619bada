package state

import (
	"testing"

	"xce/fsm/model"
)

func TestManyTimersFireOverSeveralEntries(t *testing.T) {
	r := newRig(t)
	r.do(controller("c1", model.Format2))
	batch := submission(func(spec *model.Spec) { spec.Begin = r.clock + 1 })
	batch.Variants = make([]Variant, timerBatch+1)
	r.Apply(r.Index+1, r.clock, []Command{batch})
	r.sleep(1)
	if !r.Job(timerBatch+1).Early || r.NextDue() > r.Now {
		t.Fatal("one entry fired them all, or no other is due")
	}
	r.do(&Tick{})
	r.expect(model.JobID(timerBatch+1).String(), "ready")
}
