package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/state"
)

func (c *cluster) upgraded() *cluster {
	c.apply(&state.Enroll{Node: model.Node{Name: "controller", Role: model.RoleController, Format: model.NewestFormat}})
	return c
}

// capsOf lists a job's cap on each of its hosts.
func (c *cluster) capsOf(label string) string {
	var caps []string
	for _, share := range c.Run(c.ref(label)).Allocation.Shares {
		caps = append(caps, share.Host+"="+units.Size(share.MemCap))
	}
	return strings.Join(caps, ", ")
}

// checkCapped checks a run that has just started: it is bound on each host that a limit on memory, or max_mem, concerns.
func (c *cluster) checkCapped(run *model.Run) {
	for _, share := range run.Allocation.Shares {
		limited := slices.ContainsFunc(c.Policy.Limits, func(limit model.Limit) bool {
			_, bounds := limit.Max.Lookup(model.Mem)
			return bounds && model.MatchesHost(limit.Match.Hosts, share.Host)
		})
		most, usable := c.Policy.Queue(run.Request.Queue).MaxMem*int64(share.Tasks), share.Amounts.Get(model.Mem)+share.MemCap
		if (limited || most > 0) && usable == 0 || most > 0 && usable > most {
			c.Fatalf("run %s has %+v under %+v", run.ID, share, c.Policy)
		}
	}
}

// The steps are those of TestScripts, and "caps JOB".
func TestJobsThatNameNoMemory(t *testing.T) {
	for name, script := range map[string]string{
		"max_mem caps each task, and reserves nothing": `
			worker w1 slots=4 mem=8G
			submit ann count=2
			submit ann tasks=2
			policy queues: [{name: normal, max_mem: 16G}]
			pass -> 1@w1 2@w1 3@w1*2
			caps 1 -> w1=16.00 GB
			caps 3 -> w1=32.00 GB
			used w1 -> slots=4`,
		"a limit counts the slots' share, for jobs that came before it too": `
			worker w1 slots=8 mem=16G
			submit ann slots=2
			submit ann count=2
			submit bob slots=4
			policy limits: [{name: m, per: [user], max: {mem: 7G}}]
			pass -> 1@w1 4@w1 2@w1
			caps 1 -> w1=4.00 GB
			caps 4 -> w1=7.00 GB
			why 3 -> limit ann uses 6.00 GB of 7.00 GB; the job needs 2.00 GB, the most that it may use without --mem
			submit ann mem=2G
			why 5 -> limit ann uses 6.00 GB of 7.00 GB
			end 2
			pass -> 3@w1`,
		"the least bound holds": `
			worker w1 slots=2 mem=16G
			policy queues: [{name: normal, max_mem: 3G}]
			policy limits: [{name: m, max: {mem: 6G}}]
			submit ann count=2
			pass -> 1@w1 2@w1
			caps 2 -> w1=3.00 GB`,
		"hosts share a limit that spans them by their tasks": `
			worker w1 slots=2 mem=64G
			worker w2 slots=2 mem=64G
			policy limits: [{name: m, max: {mem: 6G}}]
			submit ann tasks=3 hosts=2
			pass -> 1@w1*2+w2
			caps 1 -> w1=4.00 GB, w2=2.00 GB`,
		"a limit for each host bounds each, and leaves the rest of a wider one": `
			worker w1 slots=2 mem=64G
			worker w2 slots=2 mem=64G
			policy limits: [{name: each, per: [user, host], max: {mem: 1G}}, {name: all, max: {mem: 3G}}]
			submit ann hosts=2
			submit bob hosts=2
			submit cat
			pass -> 1@w1+w2 3@w1
			caps 1 -> w1=1.00 GB, w2=1.00 GB
			why 2 -> limit limit all: its jobs use 3.00 GB of 3.00 GB`,
		"only the hosts that a limit names are capped": `
			worker fat slots=2 mem=64G
			worker thin slots=2 mem=64G
			policy limits: [{name: m, match: {hosts: [fat*]}, per: [host], max: {mem: 1G}}]
			submit ann hosts=2
			submit ann count=2
			pass -> 1@fat+thin 2@thin
			caps 1 -> fat=1.00 GB, thin=0 B
			why 3 -> limit 1.00 GB of 1.00 GB on fat`,
		"a limit of 0 forbids it, and holds up nobody": `
			worker w1 slots=2 mem=8G
			policy limits: [{name: m, match: {users: [ann]}, max: {mem: 0}}]
			submit ann
			submit bob
			pass -> 2@w1
			why 1 -> limit limit m allows no mem`,
		"hosts that offer no memory leave the limit as the cap": `
			worker w1 slots=2
			policy limits: [{name: m, max: {mem: 1G}}]
			submit ann count=2
			pass -> 1@w1
			caps 1 -> w1=1.00 GB`,
		"a job that runs already counts as its cap, or else as its share": `
			worker w1 slots=8 mem=16G
			policy queues: [{name: normal}, {name: bound, max_mem: 3G}]
			submit ann
			submit ann queue=bound
			pass -> 1@w1 2@w1
			policy limits: [{name: m, max: {mem: 6G}}]
			submit ann
			why 3 -> limit its jobs use 5.00 GB of 6.00 GB
			policy limits: [{name: m, max: {mem: 1G}}]
			why 3 -> limit its jobs use 5.00 GB of 1.00 GB; the job needs 1.00 GB
			end 1 2
			pass -> 3@w1`,
		"a suspended job still counts, and a requeued one does not": `
			worker w1 slots=2 mem=8G
			policy queues: [{name: normal}, {name: urgent, priority: 1, preempts: [normal]}]
			policy limits: [{name: m, max: {mem: 8G}}]
			submit ann
			submit ann rerunnable
			pass -> 1@w1 2@w1
			submit bob queue=urgent
			pass -> evict:2
			end 2
			pass -> 3@w1
			submit bob queue=urgent
			pass -> nothing`,
		"it is promised its place under a limit": `
			worker w1 slots=8 mem=8G
			policy limits: [{name: m, max: {mem: 4G}}]
			policy scheduler: {policy: easy}
			submit ann mem=2G time=1h
			pass -> 1@w1
			submit ann slots=6
			submit ann time=2h
			submit ann time=10m
			pass -> 4@w1
			why 2 -> limit [in 1h]`,
		"an exclusive job is capped at the default for all its host's slots": `
			worker w1 slots=4 mem=2G
			policy queues: [{name: normal, default_mem_per_slot: 1G}]
			submit ann exclusive
			pass -> 1@w1
			caps 1 -> w1=4.00 GB
			end 1
			policy limits: [{name: m, max: {mem: 3G}}]
			submit ann exclusive
			pass -> 2@w1
			caps 2 -> w1=3.00 GB`,
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t).upgraded()
			for line := range strings.Lines(strings.TrimSpace(script)) {
				line = strings.TrimSpace(line)
				if rest, is := strings.CutPrefix(line, "caps "); !is {
					c.step(line)
				} else if label, want, _ := strings.Cut(rest, " -> "); c.capsOf(label) != want {
					t.Fatalf("%s: got %s", line, c.capsOf(label))
				}
			}
		})
	}
}

func TestAJobThatNamesNoMemoryFitsEveryLimitAboveNoneWhenAlone(t *testing.T) {
	compared := 0
	for seed := range uint64(200) {
		d := dice{rand.New(rand.NewPCG(seed, 4))}
		c := d.cluster(t)
		c.do("submit", strings.Replace(d.job(), "all-mem", "", 1)+" mem=0")
		if plan := Pass(c.State); plan.Empty() {
			continue
		}
		compared++
		c.do("policy", strings.Replace(d.memoryLimits(), "mem: 0", "mem: 1M", 1))
		if c.checkedPass() == 0 {
			t.Errorf("seed %d: %+v does not start under %+v", seed, c.Job(1).Request, c.Policy.Limits)
		}
	}
	if compared < 100 {
		t.Errorf("only %d jobs could start, so little was tested", compared)
	}
}

func TestASmallJobIsFoundBehindManyThatNameNoMemory(t *testing.T) {
	c := newCluster(t).upgraded()
	c.unchecked = true
	c.do("worker", "w1 slots=4 mem=16G")
	c.do("policy", "limits: [{name: m, max: {mem: 5G}}]")
	c.do("submit", "ann time=1h")
	c.step("pass -> 1@w1")
	for i := range 3 * maxFailedSearches {
		c.do("submit", fmt.Sprintf("ann time=%ds", 1+i))
	}
	c.do("submit", "ann mem=1G time=1m")
	c.step("pass -> " + c.LastJob.String() + "@w1")
}
