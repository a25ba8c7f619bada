package events

import (
	"reflect"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/model/policyfile"
	"xce/fsm/state"
)

// rawEvent is an event before it is rendered for one reader.
type rawEvent struct {
	kind  api.EventKind
	job   *model.Job
	elems model.Elements // nil for the job as a whole
	run   *model.Run     // if it happened to a placed element

	attempt        int32
	reason         model.Reason
	detail         string
	worker, status string
}

// removed is the status of a node that is no longer a worker.
const removed = "REMOVED"

// collector turns one entry's transitions into events. A cursor counts an entry's
// events, so a later version must add new ones after the others, or readers who
// resume in the middle of an entry during an upgrade will be out of step.
type collector struct {
	before, state *state.State
	workers       map[string]workerStatus // as last emitted, where that is not as before the entry
	raw           []rawEvent

	// As they were after the last command.
	emitted int
	policy  *model.Policy
	lastJob model.JobID
}

type workerStatus struct{ status, reason string }

// applyEntry applies an entry to a fork of a state, and returns the new state and the events.
func applyEntry(before *state.State, index uint64, entry fsm.Entry) (*state.State, []rawEvent) {
	n := collector{before: before, state: before.Fork(), workers: map[string]workerStatus{}, policy: before.Policy, lastJob: before.LastJob}
	n.state.ApplyObserved(state.Observer{Job: n.job, Run: n.run, Applied: n.obeyed}, index, entry.Time, entry.Commands)
	return n.state, n.raw
}

func (n *collector) emit(f rawEvent) { n.raw = append(n.raw, f) }

func (n *collector) emitFor(kind api.EventKind, job *model.Job, elems model.Elements) {
	if len(elems) > 0 {
		n.emit(rawEvent{kind: kind, job: job, elems: elems})
	}
}

// job emits the events of waiting elements, and of a job as a whole.
func (n *collector) job(old, job *model.Job) {
	switch {
	case job == nil:
		return
	case old == nil:
		n.emit(rawEvent{kind: api.EventSubmitted, job: job})
		n.emitFor(api.EventHeld, job, job.Held)
		return
	case old.Running == job.Running: // or else a run has begun or ended, and has its own event
		n.waiting(old, job)
	}
	if job.Array != nil && job.Finished() && !old.Finished() {
		n.emit(rawEvent{kind: api.EventArrayEnded, job: job})
	}
}

func (n *collector) waiting(old, job *model.Job) {
	if job.Failed > old.Failed {
		drop := job.Dropped[len(job.Dropped)-1]
		n.emit(rawEvent{kind: api.EventEnded, job: job, elems: old.Waiting.Without(job.Waiting), reason: drop.Reason, detail: drop.Detail})
		return
	}
	n.emitFor(api.EventRequeued, job, job.Waiting.Without(old.Waiting))
	n.emitFor(api.EventHeld, job, job.Held.Without(old.Held))
	n.emitFor(api.EventReleased, job, old.Held.Without(job.Held))
	n.emitFor(api.EventSuspended, job, job.Stopped.Without(old.Stopped))
	n.emitFor(api.EventResumed, job, old.Stopped.Without(job.Stopped))
	was := old.Spec // a change in the hosts that failed to launch it is not a modification
	was.Request = was.Request.WithTrials(job.Request.Failed, job.Request.LastResort, job.Request.NoPreempt)
	if !reflect.DeepEqual(&was, &job.Spec) {
		n.emit(rawEvent{kind: api.EventModified, job: job})
	}
}

// run emits the events of a placed element.
func (n *collector) run(old, run *model.Run) {
	if run == nil {
		return
	}
	f := rawEvent{job: n.state.Job(run.ID.Ref.Job), run: run, attempt: run.Attempt}
	switch {
	case old == nil || old.ID != run.ID:
		f.kind = api.EventStarted
	case old.Ended != 0:
		return
	case run.Ended != 0:
		f.kind, f.reason, f.detail = api.EventRequeued, run.Reason, run.Detail
		f.attempt = old.Attempt // as it was started, though one that came to nothing is not counted
		if run.Disposition == model.Finish {
			f.kind = api.EventEnded
		}
	case run.Suspended() && !old.Suspended():
		if f.kind = api.EventSuspended; run.Preempted {
			f.detail = "preempted by a more urgent job"
		}
	case old.Suspended() && !run.Suspended():
		f.kind = api.EventResumed
	case f.job.Array != nil && !reflect.DeepEqual(old.Request, run.Request): // a plain job's record gives this event
		f.kind = api.EventModified
	default:
		return
	}
	f.elems = model.Only(run.ID.Ref.Elem)
	n.emit(f)
}

func (n *collector) obeyed(command state.Command, workers []string) {
	// A restore brings in jobs to which nothing has just happened, and makes the ids jump.
	if _, restores := command.(*state.Adopt); restores && n.state.LastJob != n.lastJob {
		n.raw = append(slices.Clone(n.raw[:n.emitted]), rawEvent{kind: api.EventRestored, detail: "the jobs of a backup have come in; list them"})
	}
	for _, name := range workers {
		was, known := n.workers[name]
		if !known {
			was = statusOf(n.before.Host(name))
		}
		if is := statusOf(n.state.Host(name)); is != was {
			n.workers[name] = is
			n.emit(rawEvent{kind: api.EventWorker, worker: name, status: is.status, detail: is.reason})
		}
	}
	if n.state.Policy != n.policy {
		if lines := policyfile.Diff(n.policy, n.state.Policy); len(lines) > 0 {
			n.emit(rawEvent{kind: api.EventPolicy, detail: strings.Join(lines, "; ")})
		}
	}
	n.emitted, n.policy, n.lastJob = len(n.raw), n.state.Policy, n.state.LastJob
}

func statusOf(host *state.Host) workerStatus {
	if host == nil {
		return workerStatus{status: removed}
	}
	return workerStatus{string(host.State()), host.DrainReason}
}
