package node

import (
	"slices"
	"time"
)

// Timings is a histogram of how long something has taken.
type Timings struct {
	// Counts has a bucket for each of TimingBounds, and a last one for longer durations.
	Counts [12]uint64
	Sum    time.Duration
}

// TimingBounds returns the upper bounds of a histogram's buckets.
func TimingBounds() []time.Duration {
	const ms = time.Millisecond
	return []time.Duration{ms / 10, ms, 5 * ms / 2, 5 * ms, 10 * ms, 25 * ms, 50 * ms, 100 * ms, 250 * ms, 1000 * ms, 5000 * ms}
}

type histogram struct{ guarded[Timings] }

// observeSince records the time that has passed since began.
func (h *histogram) observeSince(began time.Time) {
	took := time.Since(began)
	bucket, _ := slices.BinarySearch(TimingBounds(), took)
	h.use(func(timings *Timings) {
		timings.Counts[bucket]++
		timings.Sum += took
	})
}

// Stats is a controller's metrics.
type Stats struct {
	Term        uint64
	CommitIndex uint64
	// The rest cover the terms in which this controller has led.
	Commits, Passes Timings
	Losses          uint64 // the times that a worker lost tasks: to a reboot, its supervisor's death or worker_timeout
}

// Stats never blocks, so it works even without a quorum.
func (n *Node) Stats() Stats {
	return Stats{Term: n.raft.CurrentTerm(), CommitIndex: n.raft.CommitIndex(), Commits: n.commits.get(), Passes: n.passes.get(), Losses: n.losses.Load()}
}

// BeginPass times a pass of the scheduler, for Stats and Faults, until done is called.
func (n *Node) BeginPass() (done func()) {
	began := time.Now()
	n.scheduling.Begin()
	return func() {
		n.scheduling.End()
		n.passes.observeSince(began)
	}
}

// CountLoss adds one to Stats.Losses.
func (n *Node) CountLoss() { n.losses.Add(1) }
