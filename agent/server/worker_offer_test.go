package server

import (
	"testing"

	"xce/fsm/model"
)

func TestOfferedTopologyMustBePossible(t *testing.T) {
	for _, topology := range []model.Topology{{}, {Sockets: 2, Nodes: 4, Cores: 8, Threads: 12, ThreadsPerCore: 2, Confines: true}} {
		if err := checkOffer(&model.Offer{Format: model.Format2, Topology: topology, Containers: true}); err != nil {
			t.Error(err)
		}
	}
	for _, topology := range []model.Topology{{Sockets: -1}, {Cores: 4, Threads: 2}, {Threads: 1 << 30}, {Confines: true}} {
		wantInvalid(t, checkOffer(&model.Offer{Format: model.Format2, Topology: topology}), "no host has")
	}
	wantInvalid(t, checkOffer(&model.Offer{Containers: true}), "cannot run containers")
}
