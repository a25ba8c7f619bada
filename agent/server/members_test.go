package server

import (
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/expect"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
)

func TestAdmissionCanBeRepeatedButANameIsNotShared(t *testing.T) {
	c1 := foundPeer(t)
	token, key := c1.token(model.RoleWorker, "", time.Hour), pki.NewKey()
	first, err := c1.tryAdmit("w1", token, key)
	expect.NoError(t, err)
	_, err = c1.tryAdmit("w1", token, key)
	expect.NoError(t, err)
	_, err = c1.tryAdmit("w1", token, pki.NewKey())
	expect.Refusal(t, err, model.Conflict, "--name")
	_, err = c1.tryAdmit("w1", c1.token(model.RoleController, "", time.Hour), key)
	expect.Refusal(t, err, model.Conflict, "admitted as a worker")
	_, err = c1.tryAdmit("a,b", token, pki.NewKey())
	expect.Refusal(t, err, model.Invalid, "cannot name")

	w1 := startPeer(t, first, []string{c1.Addr})
	if got := c1.Node.FSM().View().Node("w1").Addr; got != w1.Addr {
		t.Errorf("its address is %s after it announced %s", got, w1.Addr)
	}
}

func TestRemovedNodeIsLockedOutAndCanBeReplaced(t *testing.T) {
	c1 := foundPeer(t)
	old := c1.add("w1", model.RoleWorker)
	_, err := api.ClusterRemove.Call(t.Context(), c1.local(), api.RemoveRequest{Name: "w1"})
	expect.NoError(t, err)
	c1.add("w1", model.RoleWorker)
	_, err = retrying(t, old.tryAnnounce)
	expect.Refusal(t, err, model.Removed, "xce join")
	_, err = api.ClusterStatus.Call(t.Context(), old.local(), api.None{})
	expect.Refusal(t, err, model.Removed, "xce join")
}

func TestLeaderRemovesItselfButNotTheLast(t *testing.T) {
	c1 := foundPeer(t)
	c2 := c1.add("c2", model.RoleController)
	_, err := api.ClusterRemove.Call(t.Context(), c2.local(), api.RemoveRequest{Name: "c1"})
	expect.NoError(t, err)
	_, err = api.ClusterRemove.Call(t.Context(), c2.local(), api.RemoveRequest{Name: "c2"})
	expect.Refusal(t, err, model.Conflict, "last controller")
	status, err := api.ClusterStatus.Call(t.Context(), c2.local(), api.None{})
	if err != nil || len(status.Controllers) != 1 || status.Controllers[0] != (api.Controller{Name: "c2", Address: c2.Addr, Voter: true, Alive: true}) {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestRepeatedChangeActsOnceThroughAFailover(t *testing.T) {
	c1 := foundPeer(t)
	c2, c3 := c1.add("c2", model.RoleController), c1.add("c3", model.RoleController)
	w1 := c2.add("w1", model.RoleWorker)
	message, err := wire.Encode(api.JobSubmit.Path, api.SubmitRequest{Command: api.Command{Args: []string{"true"}, Dir: "/"}})
	expect.NoError(t, err)
	submit := func(through *peer) {
		reply, err := retrying(t, func() (api.SubmitReply, error) {
			r := rpc.Request{Message: message, Route: through.Routes[message.Path], Credentials: auth.Credentials{Forwarded: asAnn}}
			return wire.Decode[api.SubmitReply](through.ToLeader(t.Context(), r))
		})
		if err != nil || len(reply.IDs) != 1 || reply.IDs[0] != "1" {
			t.Fatalf("through %s: %+v, %v", through.Identity.Name, reply, err)
		}
	}
	submit(w1)
	c1.stop()
	submit(w1)
	submit(c3)

	c3.stop()
	client := w1.local()
	client.Timeout = 100 * time.Millisecond
	_, err = api.JobShow.Call(t.Context(), client, api.JobRequest{ID: "2"})
	expect.Refusal(t, err, model.Unavailable, "no answer")
}

func TestSealHoldsOffChanges(t *testing.T) {
	c1 := foundPeer(t)
	_, unfreeze, err := c1.FreezeChanges(t.Context())
	expect.NoError(t, err)
	_, err = api.QueueClose.Try(t.Context(), c1.local(), api.NameRequest{Name: "normal"})
	expect.Refusal(t, err, model.Unavailable, "joining")
	unfreeze()
	_, err = api.QueueClose.Try(t.Context(), c1.local(), api.NameRequest{Name: "normal"})
	expect.NoError(t, err)
}
