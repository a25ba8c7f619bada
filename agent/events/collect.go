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

// collector turns one entry's transitions into events. A cursor is a position among an entry's events. So a later
// version must emit any new kind of event after the existing ones, or a reader who resumes in the middle of an entry
// during an upgrade would miss or repeat some.
type collector struct {
	before, state *state.State
	workers       map[string]workerStatus // the last status emitted for each worker that this entry has changed
	raw           []rawEvent

	// The length of raw, and the state's Policy and LastJob, after the previous command.
	emitted int
	policy  *model.Policy
	lastJob model.JobID
}

type workerStatus struct{ status, reason string }

// applyEntry applies an entry to a fork of a state, and returns the new state and the events.
func applyEntry(before *state.State, index uint64, entry fsm.Entry) (*state.State, []rawEvent) {
	c := collector{before: before, state: before.Fork(), workers: map[string]workerStatus{}, policy: before.Policy, lastJob: before.LastJob}
	c.state.ApplyObserved(state.Observer{Job: c.job, Run: c.run, Applied: c.afterCommand}, index, entry.Time, entry.Commands)
	return c.state, c.raw
}

func (c *collector) emit(event rawEvent) { c.raw = append(c.raw, event) }

func (c *collector) emitFor(kind api.EventKind, job *model.Job, elems model.Elements) {
	if len(elems) > 0 {
		c.emit(rawEvent{kind: kind, job: job, elems: elems})
	}
}

// job emits the events of waiting elements, and of a job as a whole.
func (c *collector) job(old, job *model.Job) {
	switch {
	case job == nil:
		return
	case old == nil:
		c.emit(rawEvent{kind: api.EventSubmitted, job: job})
		c.emitFor(api.EventHeld, job, job.Held)
		return
	case old.Running == job.Running: // otherwise a run has started or ended, which has its own event
		c.waiting(old, job)
	}
	if job.Array != nil && job.Finished() && !old.Finished() {
		c.emit(rawEvent{kind: api.EventArrayEnded, job: job})
	}
}

func (c *collector) waiting(old, job *model.Job) {
	if job.Failed > old.Failed {
		ended := job.EndedUnstarted[len(job.EndedUnstarted)-1]
		c.emit(rawEvent{kind: api.EventEnded, job: job, elems: old.Waiting.Without(job.Waiting), reason: ended.Reason, detail: ended.Detail})
		return
	}
	c.emitFor(api.EventRequeued, job, job.Waiting.Without(old.Waiting))
	c.emitFor(api.EventHeld, job, job.Held.Without(old.Held))
	c.emitFor(api.EventReleased, job, old.Held.Without(job.Held))
	c.emitFor(api.EventSuspended, job, job.Stopped.Without(old.Stopped))
	c.emitFor(api.EventResumed, job, old.Stopped.Without(job.Stopped))
	was := old.Spec // a change in the hosts that failed to launch it is not a modification
	was.Request = was.Request.WithLaunchFailures(job.Request.Failed, job.Request.LastResort, job.Request.NoPreempt)
	if !reflect.DeepEqual(&was, &job.Spec) {
		c.emit(rawEvent{kind: api.EventModified, job: job})
	}
}

// run emits the events of a placed element.
func (c *collector) run(old, run *model.Run) {
	if run == nil {
		return
	}
	event := rawEvent{job: c.state.Job(run.ID.Ref.Job), run: run, attempt: run.Attempt}
	switch {
	case old == nil || old.ID != run.ID:
		event.kind = api.EventStarted
	case old.Ended != 0:
		return
	case run.Ended != 0:
		event.kind, event.reason, event.detail = api.EventRequeued, run.Reason, run.Detail
		event.attempt = old.Attempt // run.Attempt has been decremented if no task ran
		if run.Disposition == model.Finish {
			event.kind = api.EventEnded
		}
	case run.Suspended() && !old.Suspended():
		if event.kind = api.EventSuspended; run.Preempted {
			event.detail = "preempted by a more urgent job"
		}
	case old.Suspended() && !run.Suspended():
		event.kind = api.EventResumed
	case event.job.Array != nil && !reflect.DeepEqual(old.Request, run.Request): // for a plain job, c.waiting emits this
		event.kind = api.EventModified
	default:
		return
	}
	event.elems = model.Only(run.ID.Ref.Elem)
	c.emit(event)
}

func (c *collector) afterCommand(command state.Command, workers []string) {
	// A restore imports jobs, which would look like submits. Replace those events with a single one.
	if _, restores := command.(*state.RestoreBackup); restores && c.state.LastJob != c.lastJob {
		c.raw = append(slices.Clone(c.raw[:c.emitted]), rawEvent{kind: api.EventRestored, detail: "the jobs of a backup have come in; list them"})
	}
	for _, name := range workers {
		was, known := c.workers[name]
		if !known {
			was = statusOf(c.before.Host(name))
		}
		if is := statusOf(c.state.Host(name)); is != was {
			c.workers[name] = is
			c.emit(rawEvent{kind: api.EventWorker, worker: name, status: is.status, detail: is.reason})
		}
	}
	if c.state.Policy != c.policy {
		if lines := policyfile.Diff(c.policy, c.state.Policy); len(lines) > 0 {
			c.emit(rawEvent{kind: api.EventPolicy, detail: strings.Join(lines, "; ")})
		}
	}
	c.emitted, c.policy, c.lastJob = len(c.raw), c.state.Policy, c.state.LastJob
}

func statusOf(host *state.Host) workerStatus {
	if host == nil {
		return workerStatus{status: removed}
	}
	return workerStatus{string(host.State()), host.DrainReason}
}
