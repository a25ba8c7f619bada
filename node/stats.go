package node

import (
	"slices"
	"sync"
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

type histogram struct {
	mu      sync.Mutex
	timings Timings
}

// observeSince records the time that has passed since began.
func (s *histogram) observeSince(began time.Time) {
	took := time.Since(began)
	bucket, _ := slices.BinarySearch(TimingBounds(), took)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timings.Counts[bucket]++
	s.timings.Sum += took
}

func (s *histogram) read() Timings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.timings
}

// Stats is what a controller knows of its own Raft and its own work.
type Stats struct {
	Term        uint64
	CommitIndex uint64
	// These cover the terms in which it has led.
	Commits, Passes Timings
	Losses          uint64 // the times that a worker lost tasks: to a reboot, its supervisor's death or worker_timeout
}

// Stats never blocks, so it answers with no quorum too.
func (n *Node) Stats() Stats {
	return Stats{Term: n.raft.CurrentTerm(), CommitIndex: n.raft.CommitIndex(), Commits: n.commits.read(), Passes: n.passes.read(), Losses: n.losses.Load()}
}

// BeginPass times a pass of the scheduler, for Stats and Faults, until done is called.
func (n *Node) BeginPass() (done func()) {
	began := time.Now()
	n.passing.Begin()
	return func() {
		n.passing.End()
		n.passes.observeSince(began)
	}
}

// CountLoss adds one to Stats.Losses.
func (n *Node) CountLoss() { n.losses.Add(1) }
