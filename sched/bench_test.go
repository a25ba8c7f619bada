package sched

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

const (
	benchWorkers = 5000
	benchSlots   = 16
	benchUsers   = 500
	benchKinds   = 8 // of request, for each user
)

func benchCluster(b *testing.B) *cluster {
	c := newCluster(b)
	c.unchecked = true
	c.do("policy", "limits: [{name: cap, per: [user], max: {slots: 2000}}]")
	for i := range benchWorkers {
		c.do("worker", fmt.Sprintf("w%04d slots=%d mem=256G", i, benchSlots))
	}
	return c
}

// flood submits jobs one at a time, each with a command of its own.
func (c *cluster) flood(jobs int) {
	for i := range jobs {
		user, kind := i%benchUsers, i/benchUsers%benchKinds
		request := &model.Request{
			User: fmt.Sprint("user", user), UID: uint32(user), Tasks: 1, Hosts: 1, Limit: time.Duration(1+kind) * time.Hour,
			PerTask: model.Amounts{{Name: model.Mem, N: 1 << 30}, {Name: model.Slots, N: int64(1 + kind/7*7)}},
		}
		launch := &model.Launch{Args: []string{"simulate", fmt.Sprint("--seed=", i)}, Env: model.TextOf("PATH=/bin"), Dir: model.TextOf("/home")}
		c.Apply(c.Index+1, c.clock, []state.Command{&state.Submit{Spec: model.Spec{Name: "simulate", Request: request, Launch: launch}}})
	}
}

func (c *cluster) fill() {
	for plan := Pass(c.State); !plan.Empty(); plan = Pass(c.State) {
		c.clock = c.clock.Add(time.Second)
		c.apply(plan)
	}
}

func BenchmarkPassAfterOneJobEnds(b *testing.B) {
	for _, waiting := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(waiting, " waiting"), func(b *testing.B) {
			c := benchCluster(b)
			c.flood(benchWorkers * benchSlots)
			c.fill()
			c.flood(waiting - int(c.QueueLoad("normal").Waiting))
			c.fill()
			for run := range c.LiveRuns() {
				c.end(run.ID.Ref)
				break
			}
			for b.Loop() {
				Pass(c.State)
			}
		})
	}
}

func BenchmarkPlacement(b *testing.B) {
	c := benchCluster(b)
	c.flood(100_000)
	placed := 0
	for b.Loop() {
		placed += len(Pass(c.State).Start)
	}
	b.ReportMetric(float64(placed)/b.Elapsed().Seconds(), "placements/s")
}

func BenchmarkAMillionWaitingJobs(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		c, before := newCluster(b), heap()
		c.flood(1_000_000)
		b.ReportMetric((heap()-before)/float64(c.LastJob), "heap-B/job")
	}
}

// busyCluster has one slot free, and jobs in all others that end at different times.
func busyCluster(b *testing.B, workers int) *cluster {
	c := newCluster(b)
	c.unchecked = true
	c.do("policy", "queues: [{name: normal}, {name: first, priority: 5}, {name: urgent, priority: 9, preempts: [normal]}]")
	for i := range workers {
		c.do("worker", fmt.Sprintf("w%04d slots=%d mem=%dG", i, benchSlots, benchSlots))
	}
	for i := range workers*benchSlots - 1 {
		c.do("submit", fmt.Sprintf("ann mem=1G time=%ds", 3600+i*7919%100_000))
	}
	c.fill()
	return c
}

func BenchmarkPassOnABusyCluster(b *testing.B) {
	busy := busyCluster(b, 250)
	for _, job := range []string{"queue=first tasks=4000", "queue=urgent mem=2G", "queue=urgent array=1-200", "queue=urgent tasks=2000"} {
		b.Run(job, func(b *testing.B) {
			c := *busy
			c.do("submit", "bob "+job)
			c.do("submit", "cat")
			for b.Loop() {
				Pass(c.State)
			}
		})
	}
}
