package isolate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"xce/fsm/model"
)

// The monitor looks again before jobs could have used up what is left, at fillRate bytes a second.
const (
	fillRate     = 8 << 30
	shortestPoll = time.Second / 50
	longestPoll  = time.Second
)

// plan is what the monitor works from. It is woken only when that changes.
type plan struct {
	active   bool  // there are groups to watch, or to remove
	limit    int64 // on the runs that have reserved no memory, together
	weight   int64 // of those, if they compete with others
	borrowed bool  // that limit includes memory that is reserved
}

// replan follows any change to what the host's lock guards.
//
// Runs that reserve nothing are placed however little is unreserved, and would die at once
// on a host whose memory is all reserved. So they may always borrow half of their slots'
// share of it. They are the kernel's first victims if its owners come to need it.
func (h *Host) replan() {
	offered := min(h.offer.Mem, h.jobs.Mem)
	next := plan{active: len(h.runs)+len(h.spare)+len(h.unremoved) > 0, limit: max(offered-h.reserved, minCap)}
	next.limit = max(next.limit, offered/h.offer.CPUs*min(max(h.sharedSlots, 1), h.offer.CPUs)/2)
	if next.limit > h.sharedLimit && h.memory != nil { // at once, since a task may be about to need it
		h.sharedLimit = next.limit
		_ = h.memory.limitMemory(h.memory.root.child(unreservedGroup), next.limit) // to raise one fails only without the group
	}
	if h.reserved > 0 {
		next.weight, next.borrowed = slotsWeight(h.sharedSlots), next.limit+h.reserved > h.jobs.Mem
	}
	if next != h.plan {
		h.plan = next
		select {
		case h.wake <- struct{}{}:
		default:
		}
	}
}

// monitor makes sure that a shortage of memory or pids kills the jobs that take too much. It has
// a goroutine to itself, since to lower a limit waits for the kernel to reclaim memory.
func (h *Host) monitor() {
	memory := memoryMonitor{Host: h}
	for {
		began := time.Now()
		h.removeUnusedGroups()
		h.mu.Lock()
		plan, runs := h.plan, slices.Collect(maps.Values(h.runs))
		h.mu.Unlock()
		runs = slices.DeleteFunc(runs, func(r *run) bool { return !r.isJob() })

		wait := longestPoll
		if h.memory != nil {
			wait = min(wait, memory.check(plan, runs))
		}
		if h.pids != nil {
			wait = min(wait, h.checkPIDs(runs))
		}
		var poll <-chan time.Time
		if plan.active {
			poll = time.After(max(wait, shortestPoll, 10*time.Since(began)))
		}
		time.Sleep(shortestPoll / 4) // so that a burst of changes costs one round
		select {
		case <-h.wake:
		case <-poll:
		}
	}
}

func (h *Host) tasksOf(r *run) []*Task {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(r.tasks)
}

// largest returns the run that has the most of something for each of its slots, and how much it has.
func largest(runs []*run, has func(*run) int64) (most *run, amount int64) {
	for _, r := range runs {
		if n := has(r); most == nil || n/max(r.slots, 1) > amount/max(most.slots, 1) {
			most, amount = r, n
		}
	}
	return most, amount
}

// checkPIDs is for several runs that fork without end at once. A run's cap stops one or two.
func (h *Host) checkPIDs(runs []*run) time.Duration {
	used := h.pids.root.number("pids.current")
	if used < h.jobs.PIDs/4 {
		return longestPoll
	}
	if used > h.jobs.PIDs-h.jobs.PIDs/8 {
		worst, has := largest(runs, func(r *run) int64 { return h.path(h.pids, r).number("pids.current") })
		h.mu.Lock()
		over := worst != nil && has > h.pidsShare(worst.slots)
		h.mu.Unlock()
		if over {
			for _, t := range h.tasksOf(worst) {
				h.evict(t.id, model.Exited, fmt.Sprintf("it was killed for having %d processes and threads, when the host had almost none left", has))
			}
		}
	}
	return 2 * shortestPoll
}
