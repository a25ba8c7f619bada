package whatif

import (
	"maps"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched/replay/whatif/trace"
)

// watch follows a state from entry to entry and measures what becomes of its
// jobs. A recording and a simulation are measured by the same one.
type watch struct {
	state   *state.State
	changed func(*model.Run) // told of each run that starts, changes or ends
	outcome *Outcome

	live     map[model.JobID]map[int32]*model.Run
	elements map[model.Ref]element // all that have started
	queued   map[model.JobID]int32 // how many elements of a job wait
	waiting  int64                 // the sum of queued
	arrived  int                   // elements that have been seen, started or not
	lastJob  model.JobID
	busy     int64 // slots
}

// element is a job, or one element of an array, that has started.
type element struct {
	place     int        // in the outcome's Jobs
	idleSince model.Time // when it was preempted or put back in the queue, or 0
}

func newWatch(start *state.State, changed func(*model.Run)) *watch {
	w := &watch{
		state: start, changed: changed, outcome: &Outcome{Skipped: trace.Skipped{}}, lastJob: start.LastJob,
		live: map[model.JobID]map[int32]*model.Run{}, elements: map[model.Ref]element{}, queued: map[model.JobID]int32{},
	}
	for job := range start.UnfinishedJobs("", 0) {
		w.arrived += int(job.Waiting.Count() + job.Running)
		w.count(job.ID)
	}
	for run := range start.LiveRuns() {
		w.look(run.ID.Ref)
	}
	w.sample()
	return w
}

// see takes in an entry that has just been applied. It looks at the runs that
// the commands name, and at all of a job's only if that may not be enough.
func (w *watch) see(commands []state.Command, changes state.Changes) {
	named := true
	for _, command := range commands {
		switch c := command.(type) {
		case *state.Schedule:
			for _, id := range slices.Concat(c.Suspend, c.Evict, c.Resume) {
				w.look(id.Ref)
			}
			for _, start := range c.Start {
				w.look(start.Ref)
			}
		case *state.Report:
			named = named && len(c.Tasks) > 0
			for _, status := range c.Tasks {
				w.look(status.ID.Run.Ref)
			}
		case *state.Tick:
		default:
			named = false
		}
	}
	for _, id := range changes.Jobs {
		job := w.count(id)
		if live := w.live[id]; len(live) > 0 && (!named || job == nil || int(job.Running) != len(live)) {
			for _, elem := range slices.Sorted(maps.Keys(live)) {
				w.look(model.Ref{Job: id, Elem: elem})
			}
		}
		if id > w.lastJob && job != nil {
			w.lastJob, w.arrived = id, w.arrived+int(job.Array.Size())
		}
	}
	w.sample()
}

func (w *watch) count(id model.JobID) *model.Job {
	w.waiting -= int64(w.queued[id])
	delete(w.queued, id)
	job := w.state.Job(id)
	if job != nil && len(job.Waiting) > 0 {
		w.queued[id] = job.Waiting.Count()
		w.waiting += int64(w.queued[id])
	}
	return job
}

// look catches up with one element.
func (w *watch) look(ref model.Ref) {
	old, run := w.live[ref.Job][ref.Elem], w.state.Run(ref)
	if old != nil && (run == nil || run.ID != old.ID) { // its record went with the entry that ended it
		ended := *old
		ended.Elapsed, ended.Ended, ended.Fate, ended.Code = old.RunTime(w.state.Now), w.state.Now, model.Finish, 0
		w.move(old, &ended)
		old = nil
	}
	if run != old && (old != nil || run.Ended == 0) {
		w.move(old, run)
	}
}

// move accounts for a run's start, if old is nil, or for a change to it.
func (w *watch) move(old, run *model.Run) {
	ref, now := run.ID.Ref, w.state.Now
	e, known := w.elements[ref]
	if !known {
		e.place = len(w.outcome.Jobs)
		submitted := w.state.Job(ref.Job).Submitted
		w.outcome.Jobs = append(w.outcome.Jobs, Job{
			User: run.Request.User, Queue: run.Request.Queue, Submitted: submitted, Wait: run.Started.Sub(submitted),
		})
	}
	job := &w.outcome.Jobs[e.place]
	if e.idleSince != 0 {
		job.Wait, e.idleSince = job.Wait+now.Sub(e.idleSince), 0
	}
	if old != nil {
		w.busy -= slotsOf(old)
	}
	if run.Ended == 0 && run.Preempted || run.Ended != 0 && run.Fate != model.Finish {
		e.idleSince = now
	}
	w.elements[ref] = e
	if run.Ended == 0 {
		if w.live[ref.Job] == nil {
			w.live[ref.Job] = map[int32]*model.Run{}
		}
		w.live[ref.Job][ref.Elem], w.busy = run, w.busy+slotsOf(run)
	} else {
		job.Run += run.Elapsed
		if delete(w.live[ref.Job], ref.Elem); len(w.live[ref.Job]) == 0 {
			delete(w.live, ref.Job)
		}
	}
	w.changed(run)
}

func slotsOf(run *model.Run) (slots int64) {
	for _, share := range run.Held().Shares {
		slots += share.Amounts.Get(model.Slots)
	}
	return slots
}

// sample notes the cluster's levels, from the first job on, whenever they change.
func (w *watch) sample() {
	levels := Levels{Busy: w.busy, Capacity: w.state.Capacity(model.Slots), Waiting: w.waiting}
	samples := w.outcome.Samples
	switch n := len(samples); {
	case w.arrived == 0, n > 0 && samples[n-1].Levels == levels:
	case n > 0 && samples[n-1].At == w.state.Now:
		samples[n-1].Levels = levels
	default:
		w.outcome.Samples = append(samples, Sample{w.state.Now, levels})
	}
}

// finish closes the books. Jobs that have yet to start are counted under the given reason.
func (w *watch) finish(stillWaiting string) *Outcome {
	o, now := w.outcome, w.state.Now
	for run := range w.state.LiveRuns() {
		o.Jobs[w.elements[run.ID.Ref].place].Run += run.RunTime(now)
	}
	waiting := int(w.waiting)
	for ref := range w.elements {
		if w.queued[ref.Job] > 0 && w.state.Job(ref.Job).Waiting.Has(ref.Elem) {
			waiting--
		}
	}
	o.NeverStarted = waiting
	o.skip(stillWaiting, waiting)
	o.skip("ended before starting", w.arrived-len(o.Jobs)-waiting)
	if n := len(o.Samples); w.busy > 0 {
		o.Samples = append(o.Samples, Sample{now, o.Samples[n-1].Levels})
	}
	for n := len(o.Samples); n > 1 && o.Samples[n-1].Busy == 0 && o.Samples[n-2].Busy == 0; n-- {
		o.Samples = o.Samples[:n-1] // the time after the last job is nobody's fault
	}
	return o
}
