package state

import (
	"slices"
	"testing"

	"xce/fsm/model"
)

func TestASignalForOnePlacementReachesNoOther(t *testing.T) {
	r := newestRig(t, "w1")
	r.submit()
	r.start("1", "w1")
	signal := control(model.ActionSignal, "1")
	signal.Signal, signal.Serial = 10, r.run().ID.Serial
	if r.do(r.as(ann, signal)); !slices.Equal(r.run().Signals, []int32{10}) {
		t.Fatalf("its own placement got the signals %v", r.run().Signals)
	}
	r.do(r.as(ann, control(model.ActionRequeue, "1")))
	r.report("1", "w1", model.Exited, codeTerminated)
	r.do(r.as(ann, signal)) // while it waits
	r.start("1", "w1")
	if r.do(r.as(ann, signal)); len(r.run().Signals) > 0 {
		t.Errorf("the next placement got the signals %v", r.run().Signals)
	}
}

func TestAnOldControllerIsSentNoSerialOrFrontEnd(t *testing.T) {
	r := newRig(t)
	r.do(controller("c1", model.Format1))
	for _, command := range []Command{&Control{Serial: 1}, &StartStep{Frontend: model.Srun, Launch: &model.Launch{}}} {
		if err := r.CheckFormat(r.Downgrade(command)); err != nil {
			t.Errorf("%T: %v", command, err)
		}
	}
}
