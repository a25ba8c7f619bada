package sim

import (
	"strings"
	"testing"

	"xce/cli/base"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched/replay"
)

func TestComparisonWarnsOfJobsThatStillWaited(t *testing.T) {
	request := &model.Request{User: "ann", UID: 1, Tasks: 1, Hosts: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}}
	submit := &state.Submit{Spec: model.Spec{Request: request, Launch: &model.Launch{}}}
	recording := &replay.Recording{Start: state.New(), Entries: []replay.Entry{{Index: 1, Time: 1, Commands: []state.Command{submit}}}}
	var out, notes strings.Builder
	a := &base.App{Stdout: &out, Stderr: &notes}
	if err := compare(a, "stuck.xrec", recording, nil, ""); err != nil || !strings.Contains(notes.String(), "1 job still waited") {
		t.Errorf("got %v and %q; want a warning about the job that waited", err, notes.String())
	}
}
