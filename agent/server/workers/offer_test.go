package workers

import (
	"slices"
	"testing"

	"xce/agent/server/expect"
	"xce/fsm/model"
)

func TestOfferedTopologyMustBePossible(t *testing.T) {
	for _, topology := range []model.Topology{{}, {Sockets: 2, Nodes: 4, Cores: 8, Threads: 12, ThreadsPerCore: 2, BindsByDefault: true}} {
		if err := checkOffer(&model.Offer{Format: model.Format2, Topology: topology, Containers: true}); err != nil {
			t.Error(err)
		}
	}
	for _, topology := range []model.Topology{{Sockets: -1}, {Cores: 4, Threads: 2}, {Threads: 1 << 30}, {BindsByDefault: true}} {
		expect.Invalid(t, checkOffer(&model.Offer{Format: model.Format2, Topology: topology}), "no host has")
	}
	expect.Invalid(t, checkOffer(&model.Offer{Containers: true}), "cannot run containers")
}

func TestBadOffersAreRefused(t *testing.T) {
	gpus := model.Amounts{{Name: "gpu", N: 2}}
	devices := func(ids ...string) []model.Devices { return []model.Devices{{Resource: "gpu", IDs: ids}} }
	if err := checkOffer(&model.Offer{Capacity: gpus, Devices: devices("1", "0")}); err != nil {
		t.Error(err)
	}
	for words, offer := range map[string]model.Offer{
		"each listed once":     {Capacity: slices.Repeat(gpus, 2)},
		"gpu must be from 0":   {Capacity: model.Amounts{{Name: "gpu", N: -1}}},
		"cannot be offered":    {Capacity: model.Amounts{{Name: "jobs", N: 1}}},
		"one device for each":  {Capacity: gpus, Devices: devices("0")},
		"of its units":         {Capacity: gpus, Devices: devices("0", "0")},
		"cannot name a device": {Capacity: gpus, Devices: devices("0", "1,2")},
		"listed twice":         {Capacity: gpus, Devices: slices.Repeat(devices("0", "1"), 2)},
		"must be in order":     {Labels: []model.Label{{Key: "b"}, {Key: "a"}}},
	} {
		expect.Invalid(t, checkOffer(&offer), words)
	}
}
