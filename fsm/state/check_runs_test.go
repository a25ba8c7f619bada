package state

import (
	"strings"
	"testing"

	"xce/fsm/model"
)

func TestCheckRecountsWhatARunWaitsFor(t *testing.T) {
	r := hookedRig(t)
	r.do(&StartStep{Target: model.Target{Job: 1}, Launch: &model.Launch{}, Layout: &model.Layout{Tasks: 1, Hosts: 1, Slots: 1}})
	for fault, damage := range map[string]func(*model.Run){
		"slots as held by steps": func(run *model.Run) { run.Busy = nil },
		"prologs":                func(run *model.Run) { run.Prologs-- },
	} {
		damaged := r.Fork()
		damaged.editRun(r.ref("1"), damage)
		if err := damaged.Check(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("a wrong count of %s: %v", fault, err)
		}
	}
}
