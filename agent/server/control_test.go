package server

import (
	"context"
	"fmt"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/server/auth"
	"xce/agent/server/expect"
	"xce/agent/server/jobs"
	"xce/agent/server/ratelimit"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestAControlOfManyIDsIsLoggedInParts(t *testing.T) {
	c1 := foundPeer(t)
	client := c1.local()
	_, err := client.Submit(t.Context(), api.SubmitRequest{Options: api.Options{Array: "1-3000000"}, Command: api.Command{Args: []string{"true"}, Dir: "/"}})
	expect.NoError(t, err)
	ids := []string{"99"}
	for i := range 12_000 {
		ids = append(ids, fmt.Sprint("1_", 2*i+1))
	}
	before := c1.Leadership().View().Index
	reply, err := api.JobControl.Call(t.Context(), client, api.ControlRequest{Action: model.ActionKill, IDs: ids})
	expect.NoError(t, err)
	if view := c1.Leadership().View(); reply.Jobs != 12_000 || len(reply.Refused) != 1 || view.Job(1).Failed != 12_000 || view.Index < before+3 {
		t.Errorf("it gave %+v, and killed %d in %d entries", reply, view.Job(1).Failed, view.Index-before)
	}

	reply, err = api.JobControl.Call(t.Context(), client, api.ControlRequest{Action: model.ActionHold, IDs: []string{"1", "1", "1_2"}})
	if err != nil || reply.Jobs != 2 {
		t.Errorf("a repeated id gave %+v, %v", reply, err)
	}
	_, err = api.JobControl.Call(t.Context(), client, api.ControlRequest{Action: model.ActionKill, IDs: []string{"1_[1-3000000:2]"}})
	expect.Refusal(t, err, model.Invalid, "ranges with a step")
}

func TestAControlInPartsActsOnceAndWhole(t *testing.T) {
	c1 := foundPeer(t)
	_, err := c1.local().Submit(t.Context(), api.SubmitRequest{Options: api.Options{Array: "1-20000"}, Command: api.Command{Args: []string{"true"}, Dir: "/"}})
	expect.NoError(t, err)
	request := api.ControlRequest{Action: model.ActionKill}
	for i := range 9000 {
		request.IDs = append(request.IDs, fmt.Sprint("1_", 2*i+1))
	}
	// try calls before with the number of each part that it is about to propose.
	try := func(ctx context.Context, before func(part int) error) (api.ControlReply, error) {
		parts := 0
		c := &rpc.Call{Principal: auth.Principal{Caller: model.Caller{Name: "root", Admin: true}}, Leadership: c1.Leadership(), Server: c1.Server.Server, ID: [16]byte{1}}
		c.Reauthorize = func(*state.State) error { parts++; return before(parts) }
		return jobs.Control(ctx, c, request)
	}
	killed := func() int32 { return c1.Leadership().View().Job(1).Failed }

	_, err = try(t.Context(), func(part int) error {
		if part == 3 {
			return model.Errorf(model.Unavailable, "the leader has changed")
		}
		return nil
	})
	if expect.Refusal(t, err, model.Unavailable, "has changed"); killed() == 0 || killed() >= 9000 {
		t.Fatalf("two parts killed %d", killed())
	}

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	reply, err := try(ctx, func(int) error { hangUp(); return nil })
	if err != nil || reply.Jobs != 9000 || len(reply.Refused) > 0 || killed() != 9000 {
		t.Errorf("a repeat whose caller hung up gave %+v, %v, and %d are killed", reply, err, killed())
	}
}

func TestWaitingStepsDoNotHoldUpAKill(t *testing.T) {
	c1 := foundPeer(t)
	const steps = ratelimit.ChangesAtOnce + 1
	waiting := make(chan struct{}, steps)
	step := c1.Routes[api.StepStart.Path]
	step.Handle = func(ctx context.Context, _ *rpc.Call, _ wire.Message) (any, error) {
		waiting <- struct{}{}
		<-ctx.Done()
		return api.None{}, nil
	}
	message, err := wire.Encode(api.StepStart.Path, api.StepStartRequest{})
	expect.NoError(t, err)
	for range steps {
		go c1.ToLeader(t.Context(), rpc.Request{Message: message, Route: step, Credentials: auth.Credentials{Forwarded: asAnn}})
		select {
		case <-waiting:
		case <-time.After(time.Minute):
			t.Fatal("a step queues behind those that wait for slots")
		}
	}
	_, err = callAs(c1, asAnn, api.JobControl, api.ControlRequest{Action: model.ActionKill, All: true})
	expect.NoError(t, err)
}
