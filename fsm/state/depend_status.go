package state

import (
	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// parentStatus says whether a dependency must go on waiting and, if not, whether any element that it names has failed.
type parentStatus struct{ pending, failed bool }

// dependencyStatus returns the status of a job's nth dependency, which must not be an each: dependency.
func (s *State) dependencyStatus(job *model.Job, nth int32) parentStatus {
	dep := job.After[nth]
	if dep.On.Indexes.Size() > 1 {
		return s.listStatus(listOf(job, nth))
	}
	status, _ := s.statusFrom(dep, 0)
	return status
}

func (s *State) listStatus(list indexList) parentStatus {
	shared, parent := s.lists.Get(list), s.Job(list.job)
	if parent != nil && shared.cachedFor == parent {
		return shared.status
	}
	status, blocker := s.statusFrom(model.Dependency{When: list.when, On: model.Target{Job: list.job, Indexes: list.indexes}}, shared.blocker)
	if !status.pending {
		shared.cachedFor, shared.status = parent, status
	} else if blocker == shared.blocker {
		return status
	}
	shared.blocker = blocker
	s.lists.Set(list, shared)
	return status
}

// statusFrom computes a dependency's status. If the dependency lists elements and is pending, blocker is an element that it still waits
// for. The search for that element begins at from, and wraps around.
func (s *State) statusFrom(dep model.Dependency, from int32) (status parentStatus, blocker int32) {
	parent, listed := s.Job(dep.On.Job), dep.On.Indexes
	switch {
	case parent == nil && listed == nil:
		return parentStatus{failed: s.expiredAsFailed(dep.On.Job)}, 0
	case parent == nil:
		return parentStatus{failed: s.anyExpiredFailed(dep.On.Job, listed)}, 0
	case listed == nil:
		return parentStatus{len(parent.Waiting) > 0 || parent.Running > 0 && dep.When != model.AfterStart, parent.Failed > 0}, 0
	}
	next, pending := parent.Waiting.Next, parent.Waiting.Has
	if parent.Running > 0 && dep.When != model.AfterStart {
		next = func(elem int32) (int32, bool) {
			waiting, waits := parent.Waiting.Next(elem)
			if placed, exists := s.nextWithRun(parent.ID, elem); exists && (!waits || placed < waiting) {
				return placed, true
			}
			return waiting, waits
		}
		pending = func(elem int32) bool {
			return parent.Waiting.Has(elem) || isLive(s.Run(model.Ref{Job: parent.ID, Elem: elem}))
		}
	}
	if blocker, status.pending = firstListed(parent.Array, listed, from, next, pending); !status.pending && from > 0 {
		blocker, status.pending = firstListed(parent.Array, listed, 0, next, pending)
	}
	status.failed = !status.pending && (dep.When == model.AfterOK || dep.When == model.AfterFail) && s.anyFailed(parent, listed)
	return status, blocker
}

// anyFailed reports whether one of the listed elements, which have all ended, has failed.
func (s *State) anyFailed(parent *model.Job, listed *model.Array) bool {
	for _, unstarted := range parent.EndedUnstarted {
		if listsAny(parent.Array, listed, unstarted.Elements) {
			return true
		}
	}
	if failedRunsOf(parent) == 0 {
		return false
	}
	_, found := firstListed(parent.Array, listed, 0,
		func(elem int32) (int32, bool) { return s.nextWithRun(parent.ID, elem) },
		func(elem int32) bool { return s.Run(model.Ref{Job: parent.ID, Elem: elem}).Reason != "" })
	return found
}

// nextWithRun returns the first element, from the given one on, that has a run.
func (s *State) nextWithRun(id model.JobID, elem int32) (int32, bool) {
	ref, _, found := cow.Seek(&s.runs, model.Ref{Job: id, Elem: elem}, false)
	return ref.Elem, found && ref.Job == id
}

// listsAny reports whether listed has the array index of any of the given elements of an array.
func listsAny(array, listed *model.Array, elems model.Elements) bool {
	_, found := firstListed(array, listed, 0, elems.Next, elems.Has)
	return found
}

// firstListed returns the first element of an array, from elem on, that is both listed and in a second set, and for
// which wanted is true. Next returns that set's first member at or after an element. The search skips ahead in each set
// in turn, so the smaller one determines its cost.
func firstListed(array, listed *model.Array, elem int32, next func(int32) (int32, bool), wanted func(int32) bool) (int32, bool) {
	for elem < array.Size() {
		position := listed.ElementFrom(array.Index(elem))
		if position == listed.Size() {
			break
		}
		index := listed.Index(position)
		var more bool
		if elem, more = next(array.ElementFrom(index)); !more {
			break
		}
		if array.Index(elem) == index {
			if wanted(elem) {
				return elem, true
			}
			elem++
		}
	}
	return 0, false
}
