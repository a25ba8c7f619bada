package model

import (
	"fmt"
	"testing"
	"time"
)

func TestLayoutPlace(t *testing.T) {
	var allocation Allocation
	for i, slots := range []int64{2, 4, 4} {
		allocation.Shares = append(allocation.Shares, Share{Host: fmt.Sprint("w", i), Amounts: Amounts{{Name: Slots, N: slots}}})
	}
	for _, test := range []struct {
		layout Layout
		busy   []int64
		want   string // the shares, or "" for a refusal
	}{
		{Layout{Tasks: 4, Hosts: 3, Slots: 1}, nil, "[0 0 1 2]"},
		{Layout{Tasks: 9, Hosts: 3, Slots: 1}, nil, "[0 0 1 1 1 1 2 2 2]"},
		{Layout{Tasks: 4, Hosts: 2, Slots: 2}, nil, "[1 1 2 2]"},
		{Layout{Tasks: 1, Hosts: 1, Slots: 1}, []int64{2, 0, 0}, "[1]"},
		{Layout{Tasks: 1, Hosts: 1, Slots: 1, On: []string{"w0"}}, []int64{2, 0, 0}, "[]"},
		{Layout{Tasks: 1, Hosts: 1, Slots: 1, Overlap: true}, []int64{2, 4, 4}, "[0]"},
		{Layout{Tasks: 3, Hosts: 1, Slots: 9, Overcommit: true}, nil, "[0 0 0]"},
		{Layout{Tasks: 4, Hosts: 3, Slots: 1, PerHost: 1}, nil, ""},
		{Layout{Tasks: 11, Hosts: 3, Slots: 1}, nil, ""},
		{Layout{Tasks: 4, Hosts: 4, Slots: 1}, nil, ""},
		{Layout{Tasks: 1, Hosts: 1, Slots: 1, On: []string{"w9"}}, nil, ""},
	} {
		shares, err := test.layout.Place(allocation, nil, test.busy, nil)
		if got := fmt.Sprint(shares); (err != nil) != (test.want == "") || err == nil && got != test.want {
			t.Errorf("%+v with %v busy: got %s, %v; want %s", test.layout, test.busy, got, err, test.want)
		}
	}
	step := Step{Options: StepOptions{Held: 2}}
	busy := step.Occupy(nil, allocation, []int32{1, 1}, +1)
	if freed := step.Occupy(busy, allocation, []int32{1, 1}, -1); fmt.Sprint(busy) != "[0 4 0]" || freed != nil {
		t.Errorf("%v were busy, and then %v", busy, freed)
	}
}

func TestNoteFailureKeepsTheHighest(t *testing.T) {
	var failures []Failure
	for rank := range uint32(200) {
		failures = NoteFailure(failures, Failure{Rank: rank, Code: 1 + int32(rank)%100})
	}
	if len(failures) != maxFailures || failures[0].Code != 1 || failures[maxFailures-1].Code != 100 {
		t.Errorf("got %v", failures)
	}
}

func TestAimedSignals(t *testing.T) {
	signals := []int32{1, SignalScope{Execs: true}.Encode(2), SignalScope{Step: new(uint32(0)), Alone: true}.Encode(3), SignalScope{Step: new(uint32(2))}.Encode(64)}
	for step, want := range []string{"[1 131]", "[1 2]", "[1 2 64]"} {
		if got := fmt.Sprint(SignalsFor(uint32(step), signals)); got != want {
			t.Errorf("step %d gets %s, want %s", step, got, want)
		}
	}
	warning := Warning{Signal: 10, Before: time.Minute}
	for offset, want := range map[time.Duration]string{0: "10 9m0s", 4 * time.Minute: "10 5m0s", 9 * time.Minute: "0 0s"} {
		if got := fmt.Sprint(warning.For(&Step{Number: 1, Options: StepOptions{Offset: offset}}, 10*time.Minute)); got != want {
			t.Errorf("a step that began at %v is warned with %s, want %s", offset, got, want)
		}
	}
}

func TestLayoutGPUs(t *testing.T) {
	share := Share{Amounts: Amounts{{Name: Slots, N: 8}}, Devices: []Devices{{Resource: GPU, IDs: []string{"4", "5", "6", "7"}}}}
	allocation, taken := Allocation{Shares: []Share{share, share}}, GPUSets{{0, 2}, {1}}
	for _, test := range []struct {
		tasks, hosts int32
		gpus         int64
		perTask      bool
		want         string
	}{
		{4, 2, 2, false, "[0 0 1 1] [[1 3] [0 2]]"},
		{1, 1, 3, false, "[1] [[] [0 2 3]]"},
		{5, 2, 1, true, "[0 0 1 1 1] [[1 3] [0 2 3]]"},
		{1, 1, 0, false, "[0] [[] []]"},
		{2, 1, 2, true, "[] [[] []]"}, // it waits
		{3, 1, 2, true, "refused"},
	} {
		layout := Layout{Tasks: test.tasks, Hosts: test.hosts, Slots: 1, GPUs: &test.gpus, GPUsPerTask: test.perTask}
		shares, err := layout.Place(allocation, nil, []int64{2, 1}, taken)
		got := fmt.Sprint(shares, layout.ChooseGPUs(allocation, shares, taken))
		if err != nil {
			got = "refused"
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
