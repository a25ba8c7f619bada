package sched

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) policy() string {
	return d.pick(
		"scheduler: {policy: "+d.pick("default", "easy", "fcfs")+"}",
		"limits: [{name: a, per: ["+d.pick("", "user", "user, host", "project, queue")+"], max: {"+d.pick("slots: 5", "mem: 6G", "jobs: 2", "gpu: 2, vcs: 1")+"}},"+
			" {name: b, match: {hosts: [w0, w1]}, max: {slots: 7}}]",
		d.memoryLimits(),
		"shares: {projects: {chip: 3}}",
		"reservations: [{name: r, hosts: [w0], start: 2030-01-01T01:00:00Z, duration: 2h, users: ["+d.pick("", "ann")+"]}]",
	)
}

// memoryLimits are such that a job which names no memory can meet them.
func (d dice) memoryLimits() string {
	return "limits: [{name: a, per: [" + d.pick("", "user", "user, host", "host") + "], max: {mem: " + d.pick("3G", "7G", "20G") + "}}," +
		" {name: b, match: {hosts: [w0, 'x0*']}, per: [" + d.pick("", "user", "host") + "], max: {mem: " + d.pick("0", "2G", "9G") + "}}]"
}

// shape asks for amounts that depend on the host.
func (d dice) shape() string {
	return d.pick("tasks=3 gpus-per-task=1", "tasks=3 hosts=2 gpus-per-task=1", "tasks=2 gpus-per-task=1", "tasks=2 tasks-per-gpu=2", "tasks=6 tasks-per-gpu=2",
		"tasks=6 hosts=2 tasks-per-gpu=2", "hosts=2 gpus=3", "tasks=3 hosts=2 gpus=3", "whole", "whole hosts=2", "container", "own-cores",
		"threads-per-core=1", "tasks=5 threads-per-core=1", "slots=3 tasks-per-core=1")
}

func (d dice) hardware() string { return d.pick("", "threads=8 smt=2", "threads=4 smt=1 runtime") }

func (d dice) job(options ...string) string {
	words := append([]string{d.pick("ann", "bob", "cat")}, options...)
	if d.IntN(4) == 0 {
		return strings.Join(append(words, d.shape(), d.pick("", "mem=1G", "all-mem"), d.pick("", "rerunnable")), " ")
	}
	for _, choices := range [][]string{
		{"slots=2", "slots=4", "exclusive"}, {"mem=1G", "mem=5G"}, {"gpu=1", "vcs=1", "vcs=2"}, {"hosts=2", "tasks=5", "tasks=3 hosts=2"},
		{"project=chip"}, {"array=1-4", "array=1-6%2"}, {"rerunnable"}, {"on=w0,w2", "avoid=w0"},
	} {
		if d.IntN(3) == 0 {
			words = append(words, d.pick(choices...))
		}
	}
	return strings.Join(words, " ")
}

func (d dice) cluster(t *testing.T) *cluster {
	c := newCluster(t).upgraded()
	c.unchecked = true
	c.do("policy", "resources: {vcs: 3}")
	c.do("policy", "queues: [{name: normal}, {name: urgent, priority: 9, preempts: [normal]}, {name: first, priority: 5, max_mem: 9G}]")
	for i := range 3 + d.IntN(2) {
		c.do("worker", fmt.Sprintf("w%d %s mem=8G %s %s", i, d.pick("slots=2", "slots=4", "slots=8"), d.pick("", "gpu=1", "gpu=2", "gpu=2"), d.hardware()))
	}
	return c
}

func TestPassKeepsEveryBoundAndAgreesWithWhy(t *testing.T) {
	starts := 0
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			c := d.cluster(t)
			for range 60 {
				switch live := slices.Collect(c.LiveRuns()); {
				case d.IntN(12) == 0:
					c.do("policy", d.policy())
				case d.IntN(3) == 0 && len(live) > 0:
					c.do("sleep", d.pick("1s", "10m"))
					c.end(live[d.IntN(len(live))].ID.Ref)
				default:
					c.do("submit", d.job(d.pick("time=10m", "time=2h", "time=0"), d.pick("queue=normal", "queue=normal", "queue=urgent")))
				}
				starts += c.checkedPass()
			}
		})
	}
	if starts < 300 {
		t.Errorf("only %d jobs started, so little was tested", starts)
	}
}

func (c *cluster) checkedPass() int {
	before, plan, explanation := c.State, Pass(c.State), Explain(c.State)
	if again := Pass(c.State); !reflect.DeepEqual(plan, again) {
		c.Fatalf("two passes over one view differ: %+v and %+v", plan, again)
	}
	for job := range c.UnfinishedJobs("", 0) {
		for elem := range job.Waiting.All() {
			starts := slices.ContainsFunc(plan.Start, func(s state.Start) bool { return s.Ref == model.Ref{Job: job.ID, Elem: elem} })
			if why := explanation.Why(job, elem); starts != (why.Reason == "") || why.Detail == "" || why.Reason != explanation.Reason(job, elem) {
				c.Fatalf("job %s: starts is %v, but why is %+v", job.DisplayID(elem), starts, why)
			}
		}
	}
	c.pass()
	c.must(c.Check())
	for _, start := range plan.Start {
		c.checkCapped(c.Run(start.Ref))
		c.checkShape(c.Run(start.Ref))
	}
	for host := range c.Hosts() {
		for _, used := range host.Used {
			if host.Free(used.Name) < 0 {
				c.Fatalf("%s is over its capacity: %v of %v", host.Name, host.Used, host.Capacity)
			}
		}
	}
	for i, limit := range c.Policy.Limits {
		was := map[state.Instance]model.Amounts{}
		for instance, used := range before.Instances(i) {
			was[instance] = used
		}
		for instance, used := range c.Instances(i) {
			for _, most := range limit.Max {
				// A limit may have been lowered, and a lone preempted job always resumes.
				if n := used.Get(most.Name); n > max(most.N, was[instance].Get(most.Name)) && len(plan.Resume) == 0 {
					c.Fatalf("limit %s %+v rose to %d %s", limit.Name, instance, n, most.Name)
				}
			}
		}
	}
	return len(plan.Start)
}

// checkShape works out by itself what a run should hold, of the amounts that depend on its hosts.
func (c *cluster) checkShape(run *model.Run) {
	r, gpus := run.Request, run.Allocation.Total().Get(model.GPU)
	want := int64(r.GPUs.Total + r.GPUs.PerTask*r.Tasks)
	if r.GPUs.TasksEach > 0 {
		want = int64(r.Tasks / r.GPUs.TasksEach)
	}
	if want > 0 && gpus != want {
		c.Fatalf("%+v holds %d GPUs", r, gpus)
	}
	for _, share := range run.Allocation.Shares {
		host, has := c.Host(share.Host), share.Amounts.Get
		if r.AllResources && has(model.GPU) != host.Capacity.Get(model.GPU) || r.AllMem && has(model.Mem) != host.Capacity.Get(model.Mem) ||
			r.Container && !host.Containers || r.OwnCores && host.Capacity.Get(model.Slots) > int64(host.Topology.Threads) ||
			r.Cores.Threads == 1 && has(model.Slots) != int64(share.Tasks*max(host.Topology.ThreadsPerCore, 1)) {
			c.Fatalf("%+v holds %+v of %+v", r, share, host.Offer)
		}
	}
}

func TestBackfillNeverDelaysTheFirstBlockedJob(t *testing.T) {
	promises := 0
	for seed := range uint64(80) {
		d := dice{rand.New(rand.NewPCG(seed, 1))}
		c := d.cluster(t)
		c.do("policy", "limits: [{name: a, per: ["+d.pick("", "user", "host")+"], max: {"+d.pick("slots: 9", "mem: 12G")+"}}]")
		stream := func(n int) {
			for range n {
				c.do("submit", d.job(d.pick("time=1m", "time=7m", "time=30m", "time=2h")))
			}
			c.pass()
		}
		stream(12)
		c.do("submit", "ann queue=first "+d.pick("tasks=8", "vcs=3", "hosts=3 slots=2", "exclusive mem=8G", "whole all-mem", "tasks=4 threads-per-core=1", "hosts=2 gpus=3"))
		wide := model.Ref{Job: c.LastJob}
		promised := Explain(c.State).Why(c.Job(wide.Job), 0).ExpectedStart
		if promised <= c.Now {
			continue
		}
		for promises++; c.Run(wide) == nil; stream(2) {
			if c.Now >= promised {
				t.Fatalf("seed %d: job %d has not started by %s: %s", seed, wide.Job, formatTime(promised), c.do("why", wide.Job.String()))
			}
			live := slices.Collect(c.LiveRuns())
			c.clock = live[0].Deadline()
			for _, run := range live {
				if run.Deadline() == c.clock || d.IntN(10) == 0 {
					c.end(run.ID.Ref)
				}
			}
		}
	}
	if promises < 30 {
		t.Errorf("only %d jobs were promised a start, so little was tested", promises)
	}
}
