package state

import (
	"reflect"
	"strings"
	"testing"

	"xce/fsm/model"
)

func controller(name string, format uint8) *Enroll {
	return &Enroll{Node: model.Node{Name: name, Role: model.RoleController, Format: format}}
}

// future stands for a command of a later version.
type future struct{ Tick }

func (*future) Needs() uint8 { return 2 }

func TestNewCommandsWaitForEveryController(t *testing.T) {
	r := newRig(t, "w1")
	r.do(controller("c1", 1))
	r.do(controller("c2", 1))
	r.do(controller("c1", 2))
	if err := r.CheckFormat(r.as(ann, &future{})); model.KindOf(err) != model.Conflict || !strings.Contains(err.Error(), "c2") {
		t.Fatalf("got %v, want it to wait for c2", err)
	}
	if err := r.CheckFormat(&Tick{}); err != nil {
		t.Fatal(err)
	}
	r.do(controller("c1", 1)) // so far it can go back
	r.do(controller("c1", 2))
	r.do(controller("c2", 2))
	if err := r.CheckFormat(&future{}); err != nil || r.Format() != 2 {
		t.Fatalf("got %v in format %d, though only a worker is old", err, r.Format())
	}
	r.refuses(controller("c1", 1), "upgrade it")
	r.refuses(controller("c3", 1), "upgrade it")
}

func TestFormatFollowsTheControllers(t *testing.T) {
	for name, last := range map[string]Command{
		"upgraded": controller("old", 2), "removed": &Remove{Name: "old"}, "lost in a recovery": &Recover{Survivor: "new"},
	} {
		r := newRig(t, "w1")
		want := func(format uint8) {
			t.Helper()
			restored, err := Restore(func(yield func(Record, error) bool) {
				for record := range r.Records() {
					yield(record, nil)
				}
			})
			if err != nil || r.Format() != format || restored.Format() != format {
				t.Fatalf("%s: the format is %d, and %d from a snapshot (%v); want %d", name, r.Format(), restored.Format(), err, format)
			}
		}
		r.do(controller("old", 1))
		r.do(controller("new", 2))
		want(1)
		r.do(last)
		want(2)
		if r.Host("w1").Revision != r.Index {
			t.Errorf("%s: the worker was not woken", name)
		}
	}
}

func TestOnlyWhatWasInheritedIsDropped(t *testing.T) {
	inherited := model.Launch{Args: []string{"true"}, UserSetTmpDir: true, Ulimits: model.UlimitsText([]model.Ulimit{{Name: "core"}})}
	named := model.Launch{Ulimits: model.UlimitsText([]model.Ulimit{{Name: "core"}, {Name: "stack", Named: true}})}
	r := newRig(t)
	r.do(controller("c1", 1))
	for name, with := range map[string]func(*model.Launch) Command{
		"submit": func(l *model.Launch) Command { return r.as(ann, submission(func(s *model.Spec) { s.Launch = l })) },
		"step":   func(l *model.Launch) Command { return r.as(ann, &StartStep{Launch: l}) },
	} {
		given := inherited
		if fitted := r.Downgrade(with(&given)); !reflect.DeepEqual(fitted, with(&model.Launch{Args: inherited.Args})) || r.CheckFormat(fitted) != nil {
			t.Errorf("a plain %s became %+v", name, fitted)
		}
		if !reflect.DeepEqual(given, inherited) {
			t.Errorf("the caller's %s was changed", name)
		}
		if err := r.CheckFormat(r.Downgrade(with(&named))); model.KindOf(err) != model.Conflict {
			t.Errorf("a %s that names a limit gave %v", name, err)
		}
		upgraded := r.Fork()
		upgraded.Apply(r.Index+1, r.Now, []Command{controller("c1", 2)})
		if command := with(&named); upgraded.Downgrade(command) != command || upgraded.CheckFormat(command) != nil {
			t.Errorf("a %s is held back though no controller is old", name)
		}
	}
	for _, command := range []Command{
		submission(func(s *model.Spec) { s.Request.Format = 2 }), &Report{Offer: &model.Offer{Fault: "disk"}}, &RestoreBackup{Format: 2},
	} {
		if err := r.CheckFormat(r.Downgrade(r.as(ann, command))); model.KindOf(err) != model.Conflict {
			t.Errorf("%+v gave %v", command, err)
		}
	}
}
