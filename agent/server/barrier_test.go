package server

import (
	"strings"
	"testing"

	"xce/agent/internode"
	"xce/agent/server/expect"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestOnlyAStepsHostsReachItsBarrier(t *testing.T) {
	c1 := foundPeer(t)
	w1, w2 := c1.add("w1", model.RoleWorker), c1.add("w2", model.RoleWorker)
	submit := heldJob(1)
	submit.Hold = false
	c1.propose(&state.Report{Worker: "w1", Sequence: 1, Offer: &model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: 1}}}})
	c1.propose(submit)
	ref := model.Ref{Job: 1}
	run := c1.propose(&state.Schedule{Start: []state.Start{{Ref: ref, Parts: []state.HostTasks{{Host: "w1", Tasks: 1}}}}}).Run(ref).ID

	_, err := callAs(w2, nil, internode.StepBarrier, internode.BarrierRequest{Run: run})
	expect.Refusal(t, err, model.Forbidden, "w2 has no task")
	_, err = callAs(w1, nil, internode.StepBarrier, internode.BarrierRequest{Run: model.RunID{Ref: ref, Serial: run.Serial + 1}})
	expect.Refusal(t, err, model.NotFound, "not running")

	// Its offer named no format.
	if reply, err := callAs(w1, nil, internode.StepBarrier, internode.BarrierRequest{Run: run}); !strings.Contains(reply.Failure, "runs an older xce") {
		t.Errorf("a step on an old host gets %+v, %v", reply, err)
	}
}
