package server

import (
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

func TestACapThatWouldHoldNothingIsRefused(t *testing.T) {
	view := state.New()
	offer := &model.Offer{Capacity: model.AmountsOf(map[string]int64{"cores": 1})}
	view.Apply(1, 1, []state.Command{&state.Enroll{Node: model.Node{Name: "w1"}}, &state.Report{Worker: "w1", Incarnation: 1, Offer: offer}})
	capping := func(resource string) *model.Policy {
		return &model.Policy{Limits: []model.Limit{{Name: "l", Max: model.Amounts{{Name: resource, N: 1}}}}}
	}
	for resource, words := range map[string]string{
		"cpus": "write slots", "GPUs": "write gpu", "max_submit": "write pending", "walltime": "max_time", "pending": "upgrade the controllers",
	} {
		wantInvalid(t, checkEnforced(view, capping(resource)), words)
	}
	view.Policy = capping("cpus")
	for _, resource := range []string{"cpus", "cores", "gpu", "fpga"} {
		if err := checkEnforced(view, capping(resource)); err != nil {
			t.Errorf("%s: %v", resource, err)
		}
	}
}
