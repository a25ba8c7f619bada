package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

const (
	// settleTime is time enough, without faults, for a call that hangs to be given
	// up and for a process that ignores SIGTERM to be killed.
	settleTime = callTimeout + longestGrace + 5*time.Second
	// finishTime is time enough to run any workload one element at a time.
	finishTime = 30 * time.Minute
)

// finish ends the faults, and requires that every control has taken effect.
// It then lifts all holds and limits, and requires that all work finishes.
func (w *world) finish() {
	w.rates.faultsOff = true
	w.runFor(max(w.faultsEnd-w.now, time.Second))
	w.await("every request is answered", time.Minute, func() bool { return w.unanswered == 0 })
	w.runFor(settleTime)
	w.truth.checkSettled()

	w.closing = true
	for _, t := range slices.Clone(w.truth.processes) {
		t.step()
	}
	for deadline := w.now + finishTime; !w.finished(); w.runFor(time.Second) {
		if w.now > deadline {
			w.fail(progress, "the work does not finish:%s", w.backlog())
		}
		if w.unanswered == 0 {
			w.unblock()
		}
	}
	w.truth.finished()
	w.raft.replay()
}

func (w *world) await(what string, within time.Duration, holds func() bool) {
	if !w.runUntil(within, holds) {
		w.fail(progress, "waited %s in vain until %s:%s", within, what, w.backlog())
	}
}

// unblock undoes what users and admins did to hold work back. The policy goes
// last, so that it is in force for all the jobs that it lets start.
func (w *world) unblock() {
	view := w.raft.view
	for record := range view.UnfinishedJobs("", 0) {
		j, targets := w.truth.job(record.ID), []model.Target{{Job: record.ID}}
		if len(record.Held) > 0 {
			w.ask(admin, &state.Control{Action: model.ActionRelease, Targets: targets}, nil)
		}
		if len(record.Stopped) > 0 || slices.ContainsFunc(j.elements, func(e *element) bool { return e.current != nil && e.stopped }) {
			w.ask(admin, &state.Control{Action: model.ActionResume, Targets: targets}, nil)
		}
	}
	for host := range view.Hosts() {
		if host.Draining {
			w.ask(admin, &state.Drain{Worker: host.Name, Resume: true}, nil)
		}
	}
	if w.unanswered == 0 && len(w.truth.live) == 0 && !w.policyOpened {
		w.policyOpened = true
		w.applyPolicy(openPolicy(view.Policy.Settings.WorkerTimeout))
	}
}

func (w *world) finished() bool {
	for range w.raft.view.UnfinishedJobs("", 0) {
		return false
	}
	return w.unanswered == 0 && w.allOK() && !slices.ContainsFunc(w.hosts, func(h *host) bool { return len(h.supervisor.core.Statuses()) > 0 })
}

func (w *world) allOK() bool {
	return !slices.ContainsFunc(w.hosts, func(h *host) bool { return w.stateOf(h) != model.WorkerOK })
}

// stateOf returns what users see of a host, or "" if it is not a worker.
func (w *world) stateOf(h *host) model.WorkerState {
	if known := w.raft.view.Host(h.name); known != nil {
		return known.State()
	}
	return ""
}

// backlog describes what is unfinished.
func (w *world) backlog() string {
	var text strings.Builder
	view := w.raft.view
	for job := range view.UnfinishedJobs("", 0) {
		fmt.Fprintf(&text, "\n  job %d has %d running and %d waiting", job.ID, job.Running, job.Waiting.Count())
		if len(job.Waiting) > 0 {
			fmt.Fprintf(&text, ": %s", brief{sched.Explain(view).Why(job, job.Waiting[0].From)})
		}
	}
	for _, h := range w.hosts {
		fmt.Fprintf(&text, "\n  %s is %q, with %d tasks", h.name, w.stateOf(h), len(h.supervisor.tasks))
	}
	return text.String()
}
