package leader

import (
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// maxFirstSampleAge is the age up to which a task's first sample gives a rate: its average CPU use since it started.
const maxFirstSampleAge = 30 * time.Second

// keepSamples replaces a worker's samples with those in its call. It keeps at
// most one for each task that the worker should have, which bounds the memory used.
func (c *contact) keepSamples(view *state.State, call *model.SyncRequest, now time.Duration) {
	if c.load = call.Load; len(call.Samples) == 0 && len(call.Tasks) > 0 {
		return
	}
	var kept []model.RatedSample
	before := model.HostSamples{Tasks: c.samples}
	for _, sample := range call.Samples {
		if min(sample.Used.PeakMem, sample.Mem, sample.RunPeak, int64(sample.Used.CPU), int64(sample.Elapsed)) >= 0 && view.Task(call.Worker, sample.ID) != nil {
			kept = append(kept, model.RatedSample{Sample: sample, MilliCores: rate(before.Of(sample.ID), &sample)})
		}
	}
	slices.SortFunc(kept, func(a, b model.RatedSample) int { return a.ID.Compare(b.ID) })
	kept = slices.CompactFunc(kept, func(a, b model.RatedSample) bool { return a.ID == b.ID })
	c.samples, c.sampled = slices.Clone(kept), now
}

// rate returns the CPU use between two samples, in millicores. It uses the host's clock, since
// a sample may wait seconds for a call to carry it.
func rate(before *model.RatedSample, sample *model.Sample) int64 {
	cpu, span := sample.Used.CPU, sample.Elapsed
	if before != nil {
		cpu, span = cpu-before.Used.CPU, span-before.Elapsed
	}
	switch {
	case before == nil && (span < time.Millisecond || span > maxFirstSampleAge):
		return model.NoRate
	case span < time.Millisecond: // it has not been measured again
		return before.MilliCores
	}
	return max(cpu.Microseconds(), 0) / span.Milliseconds()
}

// Samples returns the latest samples that a worker has sent in this term.
func (w *Workers) Samples(worker string, now time.Duration) model.HostSamples {
	contact := w.contacts[worker]
	if contact == nil {
		return model.HostSamples{}
	}
	return model.HostSamples{Tasks: contact.samples, Age: now - contact.sampled, Load: contact.load}
}
