package leader

import (
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

func TestSamplesAreKeptOnlyInMemory(t *testing.T) {
	workers, view := withWorker()
	call := model.SyncRequest{Worker: "w1", Incarnation: 1, Offer: model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: 1}}}}
	do := func(command state.Command) { view.Apply(view.Index+1, view.Now, []state.Command{command}) }
	hear := func(at time.Duration, samples ...model.Sample) (logged bool) {
		call.Sequence, call.Samples = call.Sequence+1, samples
		report, err := workers.receive(view, &call, at)
		if err != nil {
			t.Fatal(err)
		}
		if report != nil {
			do(report)
		}
		return report != nil
	}
	hear(0)
	do(&state.Submit{Spec: model.Spec{
		Launch: &model.Launch{Args: []string{"x"}}, Request: &model.Request{User: "ann", Tasks: 1, Hosts: 1, PerTask: call.Offer.Capacity},
	}})
	do(sched.Pass(view))
	id := model.TaskID{Run: view.Run(model.Ref{Job: 1}).ID}
	call.Tasks = []model.Status{{ID: id, Phase: model.Running}}
	hear(0)

	sample := func(cpu, elapsed time.Duration) model.Sample {
		return model.Sample{ID: id, Used: model.Consumption{CPU: cpu * time.Second}, Elapsed: elapsed * time.Second}
	}
	stranger := model.Sample{ID: model.TaskID{Run: id.Run, Rank: 1}}
	for i, test := range []struct {
		samples    []model.Sample
		cpu, age   time.Duration
		milliCores int64
	}{
		{[]model.Sample{stranger, sample(50, 100), sample(50, 100)}, 50, 0, model.NoRate},
		{nil, 50, 1, model.NoRate},
		{[]model.Sample{sample(62, 108)}, 62, 0, 1500},
		{[]model.Sample{sample(62, 108)}, 62, 0, 1500},
		{[]model.Sample{sample(62, 116)}, 62, 0, 0},
	} {
		at := time.Duration(i) * time.Second
		if hear(at, test.samples...) {
			t.Errorf("call %d was logged", i)
		}
		got := workers.Samples("w1", at)
		if len(got.Tasks) != 1 || got.Of(id).Used.CPU != test.cpu*time.Second || got.Age != test.age*time.Second || got.Of(id).MilliCores != test.milliCores {
			t.Errorf("after call %d: %+v", i, got)
		}
	}
	if hear(time.Minute, sample(-1, 120)); len(workers.Samples("w1", 0).Tasks)+len(workers.Samples("w2", 0).Tasks) != 0 {
		t.Error("a sample with a negative time is kept")
	}
	if hear(time.Minute, sample(1, 2)); workers.Samples("w1", 0).Of(id).MilliCores != 500 {
		t.Errorf("a young task's first sample gives %+v", workers.Samples("w1", 0))
	}
}
