package describe

import (
	"xce/fsm/model"
	"xce/fsm/state"
)

// elementSets says which sets may hold the elements that a list wants, so that it need not look at the others.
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

// mayHold reads only a job's record, so it gives false positives but no false negatives.
func (in elementSets) mayHold(job *model.Job) bool {
	return in.pending && len(job.Waiting) > 0 || in.held && len(job.Held) > 0 || in.stopped && len(job.Stopped) > 0 ||
		in.live && job.Running > 0 || in.ended && (job.Placed > 0 || job.Failed > 0)
}

// next returns a job's first element, at or after elem, that may be in one of the sets, or MaxArraySize.
func (in elementSets) next(view *state.State, job *model.Job, elem int32) int32 {
	first := int32(model.MaxArraySize)
	consider := func(next int32, some bool) {
		if some {
			first = min(first, next)
		}
	}
	if in.ended {
		consider(job.Waiting.NextAbsent(elem), true)
	}
	if in.pending {
		consider(job.Pending().Next(elem))
	}
	if in.held {
		consider(job.Held.Next(elem))
	}
	if in.stopped {
		consider(job.Suspended().Next(elem))
	}
	if in.live && first > elem {
		consider(view.NextLive(job, elem))
	}
	return first
}
