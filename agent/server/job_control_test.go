package server

import (
	"fmt"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
)

func TestAControlOfManyIDsIsLoggedInParts(t *testing.T) {
	c1 := foundPeer(t)
	client := c1.local()
	_, err := client.Submit(t.Context(), api.SubmitRequest{Options: api.Options{Array: "1-3000000"}, Command: api.Command{Args: []string{"true"}, Dir: "/"}})
	noError(t, err)
	ids := []string{"99"}
	for i := range 12_000 {
		ids = append(ids, fmt.Sprint("1_", 2*i+1))
	}
	before := c1.leadership().View().Index
	reply, err := api.JobControl.Call(t.Context(), client, api.ControlRequest{Action: model.ActionKill, IDs: ids})
	noError(t, err)
	if view := c1.leadership().View(); reply.Jobs != 12_000 || len(reply.Refused) != 1 || view.Job(1).Failed != 12_000 || view.Index < before+3 {
		t.Errorf("it gave %+v, and killed %d in %d entries", reply, view.Job(1).Failed, view.Index-before)
	}

	reply, err = api.JobControl.Call(t.Context(), client, api.ControlRequest{Action: model.ActionHold, IDs: []string{"1", "1", "1_2"}})
	if err != nil || reply.Jobs != 2 {
		t.Errorf("a repeated id gave %+v, %v", reply, err)
	}
	_, err = api.JobControl.Call(t.Context(), client, api.ControlRequest{Action: model.ActionKill, IDs: []string{"1_[1-3000000:2]"}})
	refused(t, err, model.Invalid, "ranges with a step")
}
