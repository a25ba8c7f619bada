package describe

import (
	"xce/fsm/model"
	"xce/fsm/state"
)

// elementSets selects among a job's sets of elements, so that a scan can skip the sets that hold no element in a wanted state.
type elementSets struct{ pending, held, stopped, live, ended bool }

var unfinished = elementSets{pending: true, held: true, stopped: true, live: true}

// setsToScan returns the sets that hold the wanted states, less any set that is empty in the whole cluster.
func (p *page) setsToScan() elementSets {
	var nonEmpty elementSets
	for _, counts := range p.view.AllQueueCounts() {
		nonEmpty.pending = nonEmpty.pending || counts.Waiting > counts.Held+counts.Stopped
		nonEmpty.held, nonEmpty.stopped = nonEmpty.held || counts.Held > 0, nonEmpty.stopped || counts.Stopped > 0
	}
	if p.hosts != nil {
		nonEmpty = elementSets{} // a waiting element is on no host
	}
	return elementSets{
		pending: nonEmpty.pending && p.wants(model.Pend), held: nonEmpty.held && p.wants(model.Hold), stopped: nonEmpty.stopped && p.wants(model.Susp),
		live: p.wants(model.Runs, model.Susp), ended: p.wants(model.Done, model.Exit),
	}
}

// mayMatch reports whether a job may have an element in one of the sets. It reads no runs, so it can give false positives.
func (sets elementSets) mayMatch(job *model.Job) bool {
	return sets.pending && len(job.Waiting) > 0 || sets.held && len(job.Held) > 0 || sets.stopped && len(job.Stopped) > 0 ||
		sets.live && job.Running > 0 || sets.ended && (job.Placed > 0 || job.Failed > 0)
}

// next returns a job's first element, at or after elem, that may be in one of the sets, or MaxArraySize.
func (sets elementSets) next(view *state.State, job *model.Job, elem int32) int32 {
	first := int32(model.MaxArraySize)
	consider := func(next int32, found bool) {
		if found {
			first = min(first, next)
		}
	}
	if sets.ended {
		consider(job.Waiting.NextAbsent(elem), true)
	}
	if sets.pending {
		consider(job.Pending().Next(elem))
	}
	if sets.held {
		consider(job.Held.Next(elem))
	}
	if sets.stopped {
		consider(job.Suspended().Next(elem))
	}
	if sets.live && first > elem {
		consider(view.NextLive(job, elem))
	}
	return first
}
