package state

import (
	"bytes"
	"testing"

	"xce/fsm/model"
)

func TestEqualUlimitsAreStoredOnce(t *testing.T) {
	r := newRig(t)
	r.submit()
	if bytes.Contains(packed(t, r.State), []byte("Ulimits")) {
		t.Error("a job with no ulimits has a field that format 1 lacks")
	}
	limits := model.UlimitsText([]model.Ulimit{{Name: "stack", Soft: 8192}})
	for range 3 {
		r.submit(func(spec *model.Spec) { spec.Launch.Ulimits = limits })
	}
	records := packed(t, r.State)
	if copies := bytes.Count(records, []byte(limits.String())); copies != 1 {
		t.Errorf("they are stored %d times", copies)
	}
	restored, err := unpacked(records)
	if err != nil || restored.Job(1).Launch.Ulimits != (model.Text{}) || restored.Job(4).Launch.Ulimits != limits {
		t.Errorf("the jobs did not get their own back: %v", err)
	}
}
