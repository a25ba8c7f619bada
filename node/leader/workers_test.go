package leader

import (
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

func withWorker() (*Workers, *state.State) {
	view := state.New()
	view.Apply(1, 1, []state.Command{&state.Elected{}, &state.Enroll{Node: model.Node{Name: "w1", ID: "a", Role: model.RoleWorker}}})
	return NewWorkers(view, 0), view
}

// A data directory and its copy start with the same incarnation, and each counts its calls from 1.
func TestTwinIsToldOfTheOther(t *testing.T) {
	workers, view := withWorker()
	hear := func(c *Workers, sequence uint64) (*state.Report, error) {
		return c.receive(view, &model.SyncRequest{Worker: "w1", Incarnation: 2, Sequence: sequence}, 0)
	}
	report, err := hear(workers, 500)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := hear(workers, 500); model.KindOf(err) != model.Unavailable {
		t.Errorf("a repeated call gave %v", err)
	}
	if _, err := hear(workers, 1); model.KindOf(err) != model.Conflict {
		t.Errorf("the twin's call gave %v", err)
	}
	view.Apply(2, 2, []state.Command{report})
	if _, err := hear(NewWorkers(view, 0), 1); model.KindOf(err) != model.Conflict {
		t.Errorf("at the next leader it gave %v", err)
	}
}

func TestRemovedWorkersAreForgotten(t *testing.T) {
	workers, view := withWorker()
	if _, err := workers.receive(view, &model.SyncRequest{Worker: "w1", Incarnation: 1}, 0); err != nil || len(workers.contacts) != 1 {
		t.Fatalf("%v, with %d contacts", err, len(workers.contacts))
	}
	view.Apply(2, 2, []state.Command{&state.Remove{Name: "w1"}})
	if workers.Step(Input{View: view, Now: MaxHold}); len(workers.contacts) != 0 {
		t.Error("its contact is kept")
	}
}
