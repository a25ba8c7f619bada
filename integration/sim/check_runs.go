package sim

import (
	"cmp"
	"slices"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state"
)

// started checks a process as it starts.
func (t *truth) started(p *task) {
	w, a := t.w, t.attemptOf(p)
	w.tally.seen["processes"]++
	if t.everStarted[p.ID] {
		w.fail(startsOnce, "task %s starts again", p.ID)
	}
	if a.withdrawn {
		w.fail(startsOnce, "task %s starts, though the cluster took it back as never started", p.ID)
	}
	for _, other := range t.processes {
		if other.ID.Run != p.ID.Run {
			t.checkNoOverlap(p, other)
		}
	}
	t.everStarted[p.ID], t.processes = true, append(t.processes, p)
	if !a.ran {
		a.ran, a.number = true, p.getenv("XCE_ATTEMPT")
		t.checkRepeat(a)
	}
}

// checkNoOverlap checks two live processes of different runs.
func (t *truth) checkNoOverlap(p, other *task) {
	if p.ID.Run.Ref == other.ID.Run.Ref {
		earlier := model.RunID{Ref: p.ID.Run.Ref, Serial: min(p.ID.Run.Serial, other.ID.Run.Serial)}
		if !t.attempts[earlier].forced {
			t.w.fail(startsOnce, "task %s starts on %s while %s runs on %s", p.ID, p.host.name, other.ID, other.host.name)
		}
		t.w.tally.seen["overlaps after --force"]++
	}
	if mine := p.getenv("CUDA_VISIBLE_DEVICES"); mine != "" && p.host == other.host {
		for gpu := range strings.SplitSeq(other.getenv("CUDA_VISIBLE_DEVICES"), ",") {
			if slices.Contains(strings.Split(mine, ","), gpu) {
				t.w.fail(usageAddsUp, "tasks %s and %s both have GPU %s of %s", p.ID, other.ID, gpu, p.host.name)
			}
		}
	}
}

// checkRepeat checks that every repeated run of an element has a cause: a requeue, a retry or --rerunnable.
func (t *truth) checkRepeat(latest *attempt) {
	var repeats, rerunnable, failures int
	for _, a := range latest.attempts {
		if a == latest || !a.ran {
			continue
		}
		if a.number == latest.number {
			t.w.fail(startsOnce, "runs %s and %s are both attempt %s", a.id, latest.id, a.number)
		}
		repeats++
		if a.request.Rerunnable {
			rerunnable++
		} else if a.exited(func(s model.Status) bool { return s.Outcome == model.Exited && s.Code > 0 && s.Code < 128 }) ||
			slices.ContainsFunc(a.signals, func(s signal) bool { return s.number == codeKilled-128 }) && a.endedAs(model.Exited) {
			failures++
		}
	}
	if allowed := latest.requeues + rerunnable + min(failures, latest.job.retries*(1+latest.requeues)); repeats > allowed {
		t.w.fail(startsOnce, "with %s, an element has run %d times, and may have run %d times", latest.id, repeats+1, allowed+1)
	}
}

// ended notes how a task really ended.
func (t *truth) ended(p *task) {
	t.processes = slices.DeleteFunc(t.processes, func(other *task) bool { return other == p })
	a := t.attemptOf(p)
	a.exits = append(a.exits, p.status)
	a.succeeded = a.succeeded || a.allSucceeded()
}

func (a *attempt) exited(how func(model.Status) bool) bool { return slices.ContainsFunc(a.exits, how) }

func (a *attempt) endedAs(outcomes ...model.Outcome) bool {
	return a.exited(func(s model.Status) bool { return slices.Contains(outcomes, s.Outcome) })
}

func (a *attempt) allSucceeded() bool {
	good := 0
	for _, status := range a.exits {
		if status.ID.Step == 0 && status.Outcome == model.Exited && status.Code == 0 {
			good++
		}
	}
	return good == a.ranks
}

// noteEndings finds the attempts that the cluster has ended.
func (t *truth) noteEndings(view *state.State) {
	t.live = slices.DeleteFunc(t.live, func(a *attempt) bool {
		run := view.Run(a.id.Ref)
		switch {
		case run != nil && run.Ended == 0:
			a.preempted = run.Preempted
			return false
		case run == nil:
			t.w.tally.seen["runs that expired as they ended"]++
			a.over, a.failed, a.stopped = true, true, false
		case run.Disposition == model.Finish:
			t.checkEndReason(a, run)
			a.over, a.failed, a.stopped = true, a.failed || run.Reason != "", false
		case run.Ran:
			t.checkGone(a)
			t.w.tally.seen["runs to be repeated"]++
		case a.ran:
			t.w.fail(startsOnce, "run %s has started, and the cluster takes it back as never started", a.id)
		default:
			if t.w.tally.seen["runs withdrawn"]++; run.Unlaunched {
				t.w.tally.seen["launches to be tried elsewhere"]++
			}
			a.withdrawn, a.pendingSignals = true, a.signals
		}
		a.current = nil
		return true
	})
}

// checkGone checks an attempt whose element is free to run again.
func (t *truth) checkGone(a *attempt) {
	for _, p := range t.processes {
		if p.ID.Run == a.id && !a.forced {
			t.w.fail(startsOnce, "task %s still runs on %s, and its element is to run again", p.ID, p.host.name)
		}
	}
}

// checkEndReason checks that what users are told of an element's end is what happened.
func (t *truth) checkEndReason(a *attempt, run *model.Run) {
	holds, broken := false, actsOnce
	switch run.Reason {
	case "":
		holds = a.allSucceeded() && !a.requeued
	case model.Failed:
		holds = a.exited(func(s model.Status) bool { return s.ID.Step == 0 && s.Code == run.Code }) && !a.requeued
	case model.Killed:
		holds = a.killed
	case model.Timeout:
		holds = a.endedAs(model.TimedOut)
	case model.OutOfMemory:
		holds = a.endedAs(model.OverMemory)
	case model.LaunchFailed:
		holds = (a.endedAs(model.Unlaunched) || a.endedAs(model.HostFault) && (a.ran || a.hostFailed)) && run.Attempt > 0
	case model.HostLost:
		holds, broken = a.hostFailed && !a.request.Rerunnable, reaches
	}
	t.w.tally.seen["runs ended as "+cmp.Or(string(run.Reason), "done")]++
	if !holds {
		t.w.fail(broken, "run %s ends with reason %q (%s) and code %d, which nothing accounts for", a.id, run.Reason, run.Detail, run.Code)
	}
}

// checkDependencies checks an element that is being placed against what its job waits for.
func (t *truth) checkDependencies(a *attempt) {
	for _, dep := range a.job.After {
		parents := t.elements(dep.On)
		if dep.When == model.AfterEach {
			partner, _ := t.job(dep.On.Job).Array.Element(a.job.Array.Index(a.id.Ref.Elem))
			parents = parents[partner : partner+1]
		}
		met := dep.When != model.AfterFail || slices.ContainsFunc(parents, t.mayHaveFailed)
		for _, parent := range parents {
			switch dep.When {
			case model.AfterOK, model.AfterEach:
				met = met && parent.succeeded
			case model.AfterStart:
				met = met && (len(parent.attempts) > 0 || t.mayHaveFailed(parent))
			default:
				met = met && (parent.succeeded || t.mayHaveFailed(parent))
			}
		}
		if t.w.tally.seen["dependencies met: "+string(dep.When)]++; !met {
			t.w.fail(actsOnce, "run %s is placed, though %s has never held", a.id, dep)
		}
	}
}

func (t *truth) mayHaveFailed(e *element) bool { return e.failed || t.mayBeUnsatisfied(e.job) }

func (t *truth) mayBeUnsatisfied(j *job) bool {
	return slices.ContainsFunc(j.After, func(dep model.Dependency) bool {
		needsSuccess := dep.When == model.AfterOK || dep.When == model.AfterEach
		return dep.When == model.AfterFail || needsSuccess && slices.ContainsFunc(t.elements(dep.On), t.mayHaveFailed)
	})
}

// finished checks, once the cluster has no work left, that none went missing.
func (t *truth) finished() {
	for _, j := range t.jobs {
		for elem, e := range j.elements {
			if !e.over && !e.killed && !t.mayBeUnsatisfied(j) {
				t.w.fail(actsOnce, "element %d of job %d is gone, and it never had its last run", elem, j.id)
			}
		}
	}
	if len(t.live)+len(t.processes) > 0 {
		t.w.fail(usageAddsUp, "with no job left, there are %d runs and %d processes", len(t.live), len(t.processes))
	}
	t.recount(t.w.raft.view)
}
