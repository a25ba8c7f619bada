package sched

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkAMillionWaitingJobs(b *testing.B) {
	const million = 1_000_000
	for _, workload := range []struct {
		name   string
		submit func(*cluster)
	}{
		{"alike", func(c *cluster) { c.flood(million, alike) }},
		{"distinct", func(c *cluster) { c.flood(million, distinct) }},
		{"array", func(c *cluster) { c.do("submit", fmt.Sprint("ann array=1-", million)) }},
	} {
		b.Run(workload.name, func(b *testing.B) {
			for b.Loop() {
				c, before := newCluster(b), liveHeap()
				c.unchecked = true
				workload.submit(c)
				b.ReportMetric((liveHeap()-before)/float64(c.QueueLoad("normal").Waiting), "heap-B/job")
			}
		})
	}
}

// The records are read beforehand, so this leaves out decoding.
func BenchmarkRestoreAMillionJobs(b *testing.B) {
	c := newCluster(b)
	c.flood(1_000_000, alike)
	var records []state.Record
	for record := range c.Records() {
		records = append(records, record)
	}
	b.ReportAllocs()
	for b.Loop() {
		_, err := state.Restore(func(yield func(state.Record, error) bool) {
			for i := 0; i < len(records) && yield(records[i], nil); i++ {
			}
		})
		c.must(err)
	}
}

// An operation is 50 jobs, in one log entry for each of: their submits, their
// placement, and the reports that they run and that they have ended. As on a
// leader, a pass follows each entry. There are 2,000 workers and 20,000 other running jobs.
func BenchmarkLifeOfAJob(b *testing.B) {
	const batch = 50
	c := benchCluster(b, 2000)
	request := func(i int) *model.Request { return benchRequest(i, 1, 1<<30, time.Hour) }
	c.flood(2000*benchSlots, request)
	c.fill()
	i := 0
	for run := range c.LiveRuns() {
		if i++; i%8 < 3 {
			c.end(run.ID.Ref)
		}
	}
	var applying time.Duration
	apply := func(commands ...state.Command) *state.Schedule {
		c.clock = c.clock.Add(time.Millisecond)
		began := time.Now()
		c.apply(commands...)
		applying += time.Since(began)
		return Pass(c.State)
	}
	var running []model.Ref
	for run := range c.LiveRuns() {
		running = append(running, run.ID.Ref)
	}
	report := func(refs []model.Ref, phase model.Phase) (reports []state.Command) {
		for i, ref := range refs {
			run := c.Run(ref)
			status := model.Status{ID: model.TaskID{Run: run.ID}, Phase: phase, Outcome: model.Exited}
			reports = append(reports, &state.Report{Worker: run.Allocation.Shares[0].Host, Sequence: c.Index*batch + uint64(i), Tasks: []model.Status{status}})
		}
		return reports
	}
	b.ReportAllocs()
	for b.Loop() {
		submits := make([]state.Command, batch)
		for i := range submits {
			n := int(c.LastJob) + i
			once := &state.Once{Command: benchSubmit(n, request(n))}
			binary.LittleEndian.PutUint64(once.ID[:], uint64(n)*0x9e3779b97f4a7c15)
			submits[i] = once
		}
		plan := apply(submits...)
		apply(plan)
		for _, start := range plan.Start {
			running = append(running, start.Ref)
		}
		apply(report(running[len(running)-batch:], model.Running)...)
		apply(report(running[:batch], model.Ended)...)
		running = running[batch:]
	}
	if load := c.QueueLoad("normal"); load.Waiting != 0 || load.Running != int64(len(running)) {
		b.Fatalf("jobs were left behind: %+v", load)
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*batch), "µs/job")
	b.ReportMetric(float64(applying.Microseconds())/float64(b.N*batch), "apply-µs/job")
}
