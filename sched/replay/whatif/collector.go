package whatif

import (
	"maps"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched/replay/whatif/trace"
)

// collector follows a state from entry to entry, and measures what becomes of its jobs.
// Recordings and simulations are both measured by it.
type collector struct {
	state   *state.State
	changed func(*model.Run) // called for each run that starts, changes or ends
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
	index     int        // into the outcome's Jobs
	idleSince model.Time // when it was preempted or put back in the queue, or 0
}

func newCollector(start *state.State, changed func(*model.Run)) *collector {
	c := &collector{
		state: start, changed: changed, outcome: &Outcome{Skipped: trace.Skipped{}}, lastJob: start.LastJob,
		live: map[model.JobID]map[int32]*model.Run{}, elements: map[model.Ref]element{}, queued: map[model.JobID]int32{},
	}
	for job := range start.UnfinishedJobs("", 0) {
		c.arrived += int(job.Waiting.Count() + job.Running)
		c.count(job.ID)
	}
	for run := range start.LiveRuns() {
		c.refresh(run.ID.Ref)
	}
	c.sample()
	return c
}

// observe is called after each entry is applied. It checks the runs that the commands
// name, and all of a job's runs only if others may have changed.
func (c *collector) observe(commands []state.Command, changes state.Changes) {
	allRunsNamed := true
	for _, command := range commands {
		switch cmd := command.(type) {
		case *state.Schedule:
			for _, id := range slices.Concat(cmd.Suspend, cmd.Evict, cmd.Resume) {
				c.refresh(id.Ref)
			}
			for _, start := range cmd.Start {
				c.refresh(start.Ref)
			}
		case *state.Report:
			allRunsNamed = allRunsNamed && len(cmd.Tasks) > 0
			for _, status := range cmd.Tasks {
				c.refresh(status.ID.Run.Ref)
			}
		case *state.Tick:
		default:
			allRunsNamed = false
		}
	}
	for _, id := range changes.Jobs {
		job := c.count(id)
		if live := c.live[id]; len(live) > 0 && (!allRunsNamed || job == nil || int(job.Running) != len(live)) {
			for _, elem := range slices.Sorted(maps.Keys(live)) {
				c.refresh(model.Ref{Job: id, Elem: elem})
			}
		}
		if id > c.lastJob && job != nil {
			c.lastJob, c.arrived = id, c.arrived+int(job.Array.Size())
		}
	}
	c.sample()
}

func (c *collector) count(id model.JobID) *model.Job {
	c.waiting -= int64(c.queued[id])
	delete(c.queued, id)
	job := c.state.Job(id)
	if job != nil && len(job.Waiting) > 0 {
		c.queued[id] = job.Waiting.Count()
		c.waiting += int64(c.queued[id])
	}
	return job
}

// refresh accounts for any change to one element's run.
func (c *collector) refresh(ref model.Ref) {
	old, run := c.live[ref.Job][ref.Elem], c.state.Run(ref)
	if old != nil && (run == nil || run.ID != old.ID) { // the entry that ended the run also removed its record
		ended := *old
		ended.Elapsed, ended.Ended, ended.Disposition, ended.Code = old.RunTime(c.state.Now), c.state.Now, model.Finish, 0
		c.recordChange(old, &ended)
		old = nil
	}
	if run != old && (old != nil || run.Ended == 0) {
		c.recordChange(old, run)
	}
}

// recordChange records a run's start, if old is nil, or a change to it.
func (c *collector) recordChange(old, run *model.Run) {
	ref, now := run.ID.Ref, c.state.Now
	e, known := c.elements[ref]
	if !known {
		e.index = len(c.outcome.Jobs)
		submitted := c.state.Job(ref.Job).Submitted
		c.outcome.Jobs = append(c.outcome.Jobs, Job{
			User: run.Request.User, Queue: run.Request.Queue, Submitted: submitted, Wait: run.Started.Sub(submitted),
		})
	}
	job := &c.outcome.Jobs[e.index]
	if e.idleSince != 0 {
		job.Wait, e.idleSince = job.Wait+now.Sub(e.idleSince), 0
	}
	if old != nil {
		c.busy -= slotsOf(old)
	}
	if run.Ended == 0 && run.Preempted || run.Ended != 0 && run.Disposition != model.Finish {
		e.idleSince = now
	}
	c.elements[ref] = e
	if run.Ended == 0 {
		if c.live[ref.Job] == nil {
			c.live[ref.Job] = map[int32]*model.Run{}
		}
		c.live[ref.Job][ref.Elem], c.busy = run, c.busy+slotsOf(run)
	} else {
		job.Run += run.Elapsed
		if delete(c.live[ref.Job], ref.Elem); len(c.live[ref.Job]) == 0 {
			delete(c.live, ref.Job)
		}
	}
	c.changed(run)
}

func slotsOf(run *model.Run) (slots int64) {
	for _, share := range run.Held().Shares {
		slots += share.Amounts.Get(model.Slots)
	}
	return slots
}

// sample notes the cluster's levels, from the first job on, whenever they change.
func (c *collector) sample() {
	levels := Levels{Busy: c.busy, Capacity: c.state.Capacity(model.Slots), Waiting: c.waiting}
	samples := c.outcome.Samples
	switch n := len(samples); {
	case c.arrived == 0, n > 0 && samples[n-1].Levels == levels:
	case n > 0 && samples[n-1].At == c.state.Now:
		samples[n-1].Levels = levels
	default:
		c.outcome.Samples = append(samples, Sample{c.state.Now, levels})
	}
}

// finish returns the outcome. Jobs that have yet to start are counted as skipped, for the given reason.
func (c *collector) finish(stillWaiting string) *Outcome {
	o, now := c.outcome, c.state.Now
	for run := range c.state.LiveRuns() {
		o.Jobs[c.elements[run.ID.Ref].index].Run += run.RunTime(now)
	}
	waiting := int(c.waiting)
	for ref := range c.elements {
		if c.queued[ref.Job] > 0 && c.state.Job(ref.Job).Waiting.Has(ref.Elem) {
			waiting--
		}
	}
	o.NeverStarted = waiting
	o.skip(stillWaiting, waiting)
	o.skip("ended before starting", c.arrived-len(o.Jobs)-waiting)
	if n := len(o.Samples); c.busy > 0 {
		o.Samples = append(o.Samples, Sample{now, o.Samples[n-1].Levels})
	}
	for n := len(o.Samples); n > 1 && o.Samples[n-1].Busy == 0 && o.Samples[n-2].Busy == 0; n-- {
		o.Samples = o.Samples[:n-1] // idle time after the last job does not count against utilization
	}
	return o
}
