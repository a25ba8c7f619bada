package model

import "slices"

// waitingCache caches the results of Pending, Suspended and Ready, so that an update costs in proportion to the elements
// that changed. A job has this cache only while one of its sets of waiting elements has many ranges.
type waitingCache struct {
	pending, suspended, ready difference
}

// difference caches operands[0] minus operands[1] and operands[2].
type difference struct {
	operands [3]Elements
	result   Elements
}

// update returns whole minus first and second. It reuses d's result where the operands are unchanged, so a stale d only
// costs time.
func (d *difference) update(whole, first, second Elements) difference {
	next := difference{operands: [...]Elements{whole, first, second}}
	if len(first)+len(second) == 0 || len(d.operands[0]) == 0 {
		next.result = whole.Without(first).Without(second)
		return next
	}
	var changed Elements
	for i, set := range next.operands {
		changed = changed.Union(set.symmetricDifference(d.operands[i]))
	}
	inResult := changed.Intersect(whole).Without(first).Without(second)
	next.result = d.result.Without(changed.Without(inResult)).Union(inResult)
	return next
}

func (j *Job) deriveSets() (next waitingCache) {
	old := j.parts
	if old == nil {
		old = &waitingCache{}
	}
	next.pending = old.pending.update(j.Waiting, j.Held, j.Stopped)
	next.suspended = old.suspended.update(j.Stopped, j.Held, nil)
	next.ready = old.ready.update(next.pending.result, j.AwaitingEach, j.Delayed)
	return next
}

// CacheReady makes Ready, Pending and Suspended cheap until the job's sets change. It may write to the job, so call it
// before readers can see the record.
func (j *Job) CacheReady() {
	sets := []Elements{j.Waiting, j.Held, j.Stopped, j.AwaitingEach, j.Delayed}
	if !j.hasBlockedElements() || !slices.ContainsFunc(sets, func(set Elements) bool { return set.tree() != nil }) {
		if j.parts != nil {
			j.parts = nil
		}
	} else if old := j.parts; old == nil || !slices.EqualFunc(sets, append(old.pending.operands[:], old.ready.operands[1:]...), Elements.same) {
		j.parts = new(j.deriveSets())
	}
}

// Fragments counts the ranges in the job's sets of elements.
func (j *Job) Fragments() int {
	count := j.Waiting.rangeCount() + j.Held.rangeCount() + j.Stopped.rangeCount() + j.AwaitingEach.rangeCount() + j.Delayed.rangeCount()
	for _, ended := range j.EndedUnstarted {
		count += ended.Elements.rangeCount()
	}
	return int(count)
}

func (j *Job) hasBlockedElements() bool {
	return len(j.Held)+len(j.Stopped)+len(j.AwaitingEach)+len(j.Delayed) > 0
}

// Pending returns the waiting elements that are neither held nor stopped.
func (j *Job) Pending() Elements {
	if !j.hasBlockedElements() {
		return j.Waiting
	}
	return j.deriveSets().pending.result
}

// Suspended returns the waiting elements that are stopped, and not held.
func (j *Job) Suspended() Elements {
	if len(j.Stopped) == 0 || len(j.Held) == 0 {
		return j.Stopped
	}
	return j.deriveSets().suspended.result
}

// unblocked returns the pending elements that wait neither for an each: dependency nor for a retry's back-off.
func (j *Job) unblocked() Elements {
	if !j.hasBlockedElements() {
		return j.Waiting
	}
	return j.deriveSets().ready.result
}
