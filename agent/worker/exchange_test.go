package worker

import (
	"context"
	"testing"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func TestAStartDoesNotWaitOutAHeldCall(t *testing.T) {
	id := model.TaskID{Run: model.RunID{Ref: model.Ref{Job: 1}, Serial: 1}}
	w := &Worker{core: NewCore(Identity{}), link: &link{updates: make(chan protocol.Update, 1)}}
	w.core.Adopt(protocol.Hello{Tasks: []model.Status{{ID: id, Phase: model.Starting}}})
	w.core.Reconcile(w.core.Call(), 0, &model.SyncReply{Tasks: []model.Assignment{{ID: id}}})
	w.config.Sync = func(ctx context.Context, _ model.SyncRequest) (model.SyncReply, error) {
		w.link.updates <- protocol.Update{Tasks: []model.Status{{ID: id, Phase: model.Running}}}
		<-ctx.Done()
		return model.SyncReply{}, ctx.Err()
	}
	if err := w.exchange(t.Context()); err != nil {
		t.Fatal("the call was held to its end:", err)
	}
	if next := w.core.Call(); next.Hold || next.Tasks[0].Phase != model.Running {
		t.Errorf("the next call is %+v", next)
	}
}
