package model

import "slices"

// waitingParts holds what follows from a job's sets of waiting elements. A job keeps one
// while those are fragmented, so that the next is worked out only for the elements that changed.
type waitingParts struct {
	pending, suspended, ready difference
}

// difference is a set without two others.
type difference struct {
	operands [3]Elements
	result   Elements
}

// of returns the difference of some operands. It is right however out of date d is.
func (d *difference) of(whole, first, second Elements) difference {
	next := difference{operands: [...]Elements{whole, first, second}}
	if len(first)+len(second) == 0 || len(d.operands[0]) == 0 {
		next.result = whole.Without(first).Without(second)
		return next
	}
	var changed Elements
	for i, set := range next.operands {
		changed = changed.Union(set.differing(d.operands[i]))
	}
	now := changed.Intersect(whole).Without(first).Without(second)
	next.result = d.result.Without(changed.Without(now)).Union(now)
	return next
}

func (j *Job) waitingParts() (next waitingParts) {
	old := j.parts
	if old == nil {
		old = &waitingParts{}
	}
	next.pending = old.pending.of(j.Waiting, j.Held, j.Stopped)
	next.suspended = old.suspended.of(j.Stopped, j.Held, nil)
	next.ready = old.ready.of(next.pending.result, j.Unpaired, j.Delayed)
	return next
}

// CacheReady makes Ready, Pending and Suspended cost next to nothing until the job's sets change.
// It may write to the job, so it is for a record that readers cannot see yet.
func (j *Job) CacheReady() {
	sets := []Elements{j.Waiting, j.Held, j.Stopped, j.Unpaired, j.Delayed}
	if !j.holdsBack() || !slices.ContainsFunc(sets, func(set Elements) bool { return set.tree() != nil }) {
		if j.parts != nil {
			j.parts = nil
		}
	} else if old := j.parts; old == nil || !slices.EqualFunc(sets, append(old.pending.operands[:], old.ready.operands[1:]...), Elements.same) {
		j.parts = new(j.waitingParts())
	}
}

// Fragments counts the ranges in the job's sets of elements.
func (j *Job) Fragments() int {
	count := j.Waiting.rangeCount() + j.Held.rangeCount() + j.Stopped.rangeCount() + j.Unpaired.rangeCount() + j.Delayed.rangeCount()
	for _, drop := range j.Dropped {
		count += drop.Elements.rangeCount()
	}
	return int(count)
}

func (j *Job) holdsBack() bool { return len(j.Held)+len(j.Stopped)+len(j.Unpaired)+len(j.Delayed) > 0 }

// Pending returns the waiting elements that are neither held nor stopped.
func (j *Job) Pending() Elements {
	if !j.holdsBack() {
		return j.Waiting
	}
	return j.waitingParts().pending.result
}

// Suspended returns the waiting elements that are stopped, and not held.
func (j *Job) Suspended() Elements {
	if len(j.Stopped) == 0 || len(j.Held) == 0 {
		return j.Stopped
	}
	return j.waitingParts().suspended.result
}

// unblocked returns the pending elements that are neither unpaired nor delayed.
func (j *Job) unblocked() Elements {
	if !j.holdsBack() {
		return j.Waiting
	}
	return j.waitingParts().ready.result
}
