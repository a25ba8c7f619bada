package core

import (
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
)

func TestResourcesAsTheyAreDeclared(t *testing.T) {
	for text, want := range map[string][]string{"gpu=2": {"0", "1"}, "gpu=1,3": {"1", "3"}, "gpu=5,": {"5"}} {
		offer, err := WithResource(model.Offer{}, text)
		if err != nil || !slices.Equal(offer.Devices[0].IDs, want) || offer.Capacity.Get(model.GPU) != int64(len(want)) {
			t.Errorf("%s gives %+v, %v", text, offer, err)
		}
	}
	for _, text := range []string{"gpu", "gpu=1,1", "gpu=-1", "mem=4", "scratch=1.5", "a b=1"} {
		if _, err := WithResource(model.Offer{}, text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func FuzzWithResource(f *testing.F) {
	for _, seed := range []string{"gpu=2", "gpu=1,3", "gpu=5,", "gpu=,", "scratch=10", "scratch=+0", "mem=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		offer, err := WithResource(model.Offer{}, text)
		if err != nil || len(offer.Devices) == 0 || len(offer.Devices[0].IDs) == 0 {
			return
		}
		devices := offer.Devices[0]
		again, err := WithDevice(offer, devices.Resource+"="+strings.Join(devices.IDs, ",")+",")
		if err != nil || len(again.Devices) != 1 || !slices.Equal(again.Devices[0].IDs, devices.IDs) ||
			offer.Capacity.Get(devices.Resource) != int64(len(devices.IDs)) {
			t.Fatalf("%q gives %+v and, spelt out, %+v, %v", text, offer, again, err)
		}
	})
}
