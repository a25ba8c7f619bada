package server

import (
	"testing"

	"xce/agent/server/expect"
	"xce/fsm/model"
)

func TestWorkerThatHasLostItsLeaderWaitsBeforeItSearches(t *testing.T) {
	c1 := foundPeer(t)
	w1 := c1.add("w1", model.RoleWorker)
	w1.Jitter.Update(&model.SyncReply{WorkerCount: 2})
	w1.Forwarder.Cache.Failed(c1.Addr)
	// The leader refuses this report at once, which shows that it was reached.
	sync := func() (model.SyncReply, error) { return w1.Sync(t.Context(), model.SyncRequest{Worker: "w2"}) }
	_, err := sync()
	expect.Refusal(t, err, model.Unavailable, "no controller answers")
	_, err = retrying(t, sync)
	expect.Refusal(t, err, model.Forbidden, "only for itself")
}
