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

// fact is an event before it is put in words for a reader.
type fact struct {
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

// narrator turns one entry's transitions into facts. A cursor counts an entry's
// facts, so a later version must add new ones after the others, or readers who
// resume in the middle of an entry during an upgrade will be out of step.
type narrator struct {
	before, state *state.State
	workers       map[string]standing // as last told, where that is not as before the entry
	facts         []fact

	// As they were after the last command.
	told    int
	policy  *model.Policy
	lastJob model.JobID
}

type standing struct{ status, reason string }

// narrate applies an entry to a fork of a state, and says what happened.
func narrate(before *state.State, index uint64, entry fsm.Entry) (*state.State, []fact) {
	n := narrator{before: before, state: before.Fork(), workers: map[string]standing{}, policy: before.Policy, lastJob: before.LastJob}
	n.state.ApplyBefore(state.Witness{Job: n.job, Run: n.run, Obeyed: n.obeyed}, index, entry.Time, entry.Commands)
	return n.state, n.facts
}

func (n *narrator) tell(f fact) { n.facts = append(n.facts, f) }

func (n *narrator) tellOf(kind api.EventKind, job *model.Job, elems model.Elements) {
	if len(elems) > 0 {
		n.tell(fact{kind: kind, job: job, elems: elems})
	}
}

// job tells what happens to waiting elements, and to a job as a whole.
func (n *narrator) job(old, job *model.Job) {
	switch {
	case job == nil:
		return
	case old == nil:
		n.tell(fact{kind: api.EventSubmitted, job: job})
		n.tellOf(api.EventHeld, job, job.Held)
		return
	case old.Running == job.Running: // or else a run has begun or ended, and told of it
		n.waiting(old, job)
	}
	if job.Array != nil && job.Finished() && !old.Finished() {
		n.tell(fact{kind: api.EventArrayEnded, job: job})
	}
}

func (n *narrator) waiting(old, job *model.Job) {
	if job.Failed > old.Failed {
		drop := job.Dropped[len(job.Dropped)-1]
		n.tell(fact{kind: api.EventEnded, job: job, elems: old.Waiting.Without(job.Waiting), reason: drop.Reason, detail: drop.Detail})
		return
	}
	n.tellOf(api.EventRequeued, job, job.Waiting.Without(old.Waiting))
	n.tellOf(api.EventHeld, job, job.Held.Without(old.Held))
	n.tellOf(api.EventReleased, job, old.Held.Without(job.Held))
	n.tellOf(api.EventSuspended, job, job.Stopped.Without(old.Stopped))
	n.tellOf(api.EventResumed, job, old.Stopped.Without(job.Stopped))
	was := old.Spec // the hosts that have failed it are no change of its owner's
	was.Request = was.Request.WithTrials(job.Request.Failed, job.Request.LastResort, job.Request.Doubted)
	if !reflect.DeepEqual(&was, &job.Spec) {
		n.tell(fact{kind: api.EventModified, job: job})
	}
}

// run tells what happens to a placed element.
func (n *narrator) run(old, run *model.Run) {
	if run == nil {
		return
	}
	f := fact{job: n.state.Job(run.ID.Ref.Job), run: run, attempt: run.Attempt}
	switch {
	case old == nil || old.ID != run.ID:
		f.kind = api.EventStarted
	case old.Ended != 0:
		return
	case run.Ended != 0:
		f.kind, f.reason, f.detail = api.EventRequeued, run.Reason, run.Detail
		f.attempt = old.Attempt // as it was started, though one that came to nothing is not counted
		if run.Fate == model.Finish {
			f.kind = api.EventEnded
		}
	case run.Suspended() && !old.Suspended():
		if f.kind = api.EventSuspended; run.Preempted {
			f.detail = "preempted by a more urgent job"
		}
	case old.Suspended() && !run.Suspended():
		f.kind = api.EventResumed
	case f.job.Array != nil && !reflect.DeepEqual(old.Request, run.Request): // a plain job's record tells of this
		f.kind = api.EventModified
	default:
		return
	}
	f.elems = model.Only(run.ID.Ref.Elem)
	n.tell(f)
}

func (n *narrator) obeyed(command state.Command, workers []string) {
	// A restore brings in jobs to which nothing has just happened, and makes the ids jump.
	if _, restores := command.(*state.Adopt); restores && n.state.LastJob != n.lastJob {
		n.facts = append(slices.Clone(n.facts[:n.told]), fact{kind: api.EventRestored, detail: "the jobs of a backup have come in; list them"})
	}
	for _, name := range workers {
		was, told := n.workers[name]
		if !told {
			was = standingOf(n.before.Host(name))
		}
		if is := standingOf(n.state.Host(name)); is != was {
			n.workers[name] = is
			n.tell(fact{kind: api.EventWorker, worker: name, status: is.status, detail: is.reason})
		}
	}
	if n.state.Policy != n.policy {
		if lines := policyfile.Diff(n.policy, n.state.Policy); len(lines) > 0 {
			n.tell(fact{kind: api.EventPolicy, detail: strings.Join(lines, "; ")})
		}
	}
	n.told, n.policy, n.lastJob = len(n.facts), n.state.Policy, n.state.LastJob
}

func standingOf(host *state.Host) standing {
	if host == nil {
		return standing{status: removed}
	}
	return standing{string(host.State()), host.DrainReason}
}
