package model

import "slices"

// waitingParts holds what follows from a job's sets of waiting elements. A job keeps one
// while those are fragmented, so that the next is worked out only for the elements that changed.
type waitingParts struct {
	from                      [5]Elements // Waiting, Held, Stopped, Unpaired and Delayed
	pending, suspended, ready Elements
}

func partsOf(from [5]Elements) waitingParts {
	waiting, held, stopped, unpaired, delayed := from[0], from[1], from[2], from[3], from[4]
	pending := waiting.Without(held).Without(stopped)
	return waitingParts{from, pending, stopped.Without(held), pending.Without(unpaired).Without(delayed)}
}

func (j *Job) waitingSets() [5]Elements {
	return [...]Elements{j.Waiting, j.Held, j.Stopped, j.Unpaired, j.Delayed}
}

func (j *Job) partsAreCurrent() bool {
	sets := j.waitingSets()
	return j.parts != nil && slices.EqualFunc(sets[:], j.parts.from[:], Elements.same)
}

// waitingParts is right however out of date the job's own is.
func (j *Job) waitingParts() waitingParts {
	sets, old := j.waitingSets(), j.parts
	if old == nil {
		return partsOf(sets)
	} else if j.partsAreCurrent() {
		return *old
	}
	var changed Elements
	for i, set := range sets {
		changed = changed.Union(set.differing(old.from[i]))
	}
	within := sets
	for i, set := range sets {
		within[i] = set.Intersect(changed)
	}
	fresh := partsOf(within)
	patch := func(was, now Elements) Elements { return was.Without(changed.Without(now)).Union(now) }
	return waitingParts{sets, patch(old.pending, fresh.pending), patch(old.suspended, fresh.suspended), patch(old.ready, fresh.ready)}
}

// CacheReady makes Ready, Pending and Suspended cost nothing until the job's sets change.
// It may write to the job, so it is for a record that readers cannot see yet.
func (j *Job) CacheReady() {
	sets := j.waitingSets()
	fragmented := slices.ContainsFunc(sets[:], func(set Elements) bool { return set.tree() != nil })
	if fragmented && !j.partsAreCurrent() {
		j.parts = new(j.waitingParts())
	} else if !fragmented && j.parts != nil {
		j.parts = nil
	}
}

// Pending returns the waiting elements that are neither held nor stopped.
func (j *Job) Pending() Elements { return j.waitingParts().pending }

// Suspended returns the waiting elements that are stopped, and not held.
func (j *Job) Suspended() Elements {
	if len(j.Stopped) == 0 {
		return nil
	}
	return j.waitingParts().suspended
}
