package sched

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

const (
	benchWorkers = 5000
	benchSlots   = 16
	benchUsers   = 500
)

func benchCluster(b *testing.B, workers int) *cluster {
	c := newCluster(b)
	c.unchecked = true
	c.do("policy", "limits: [{name: cap, per: [user], max: {slots: 2000}}]")
	c.do("policy", "queues: [{name: normal}, {name: first, priority: 5}, {name: urgent, priority: 9, preempts: [normal]}]")
	for i := range workers {
		c.do("worker", fmt.Sprintf("w%04d slots=%d mem=256G", i, benchSlots))
	}
	return c
}

// mix gives the request of the ith job of a workload.
type mix func(i int) *model.Request

func benchRequest(i int, slots, mem int64, limit time.Duration) *model.Request {
	return &model.Request{
		User: fmt.Sprint("user", i%benchUsers), UID: uint32(i % benchUsers), Tasks: 1, Hosts: 1, Limit: limit,
		PerTask: model.Amounts{{Name: model.Mem, N: mem}, {Name: model.Slots, N: slots}},
	}
}

// alike has eight kinds of request for each user.
func alike(i int) *model.Request {
	kind := i / benchUsers % 8
	return benchRequest(i, int64(1+kind/7*7), 1<<30, time.Duration(1+kind)*time.Hour)
}

// distinct gives each job its own memory, time limit and priority. Some hosts
// run out of slots, and others of memory.
func distinct(i int) *model.Request {
	random := rand.New(rand.NewPCG(uint64(i), 1))
	slots := int64(1 + random.IntN(8)/7*7)
	request := benchRequest(i, slots, slots*(1024+random.Int64N(30_000))<<20, time.Duration(3600+random.IntN(30_000))*time.Second)
	request.Priority = random.Int32N(100)
	return request
}

func benchSubmit(i int, request *model.Request) state.Command {
	launch := &model.Launch{Args: []string{"simulate", fmt.Sprint("--seed=", i)}, Env: model.TextOf("PATH=/bin"), Dir: model.TextOf("/home")}
	return &state.Submit{Spec: model.Spec{Name: "simulate", Request: request, Launch: launch}}
}

// flood submits jobs one at a time, each with a command of its own.
func (c *cluster) flood(jobs int, request mix) {
	c.State = c.Fork()
	for range jobs {
		i := int(c.LastJob)
		c.Apply(c.Index+1, c.clock, []state.Command{benchSubmit(i, request(i))})
	}
}

func (c *cluster) fill() {
	for plan := Pass(c.State); !plan.Empty(); plan = Pass(c.State) {
		c.clock = c.clock.Add(time.Second)
		c.apply(plan)
	}
}

// passOver times passes over some views in turn.
func passOver(b *testing.B, views ...*state.State) {
	b.ReportAllocs()
	starts, passes := 0, 0
	for ; b.Loop(); passes++ {
		starts += len(Pass(views[passes%len(views)]).Start)
	}
	b.ReportMetric(float64(starts)/float64(passes), "starts/op")
}

// A full cluster, in which one job after another ends. The pass that follows
// each is timed, and so is the one after that, which has nothing to do.
func BenchmarkPassAfterOneJobEnds(b *testing.B) {
	for _, workload := range []struct {
		name string
		mix  mix
	}{{"alike", alike}, {"distinct", distinct}} {
		b.Run(workload.name, func(b *testing.B) {
			full := benchCluster(b, benchWorkers)
			for full.QueueLoad("normal").Waiting < 5000 {
				full.flood(4000, workload.mix)
				full.fill()
			}
			for _, waiting := range []int{10_000, 1_000_000} {
				b.Run(fmt.Sprint(waiting), func(b *testing.B) {
					c := *full
					c.clock = c.clock.Add(30 * time.Minute)
					c.flood(waiting-int(c.QueueLoad("normal").Waiting), workload.mix)
					c.fill()
					var ended, settled []*state.State
					for run := range c.LiveRuns() {
						c.end(run.ID.Ref)
						ended = append(ended, c.State)
						c.fill()
						if settled = append(settled, c.State); len(settled) == 50 {
							break
						}
					}
					b.Run("ended", func(b *testing.B) { passOver(b, ended...) })
					b.Run("settled", func(b *testing.B) { passOver(b, settled...) })
				})
			}
		})
	}
}

// Every host has free slots, and each of 100,000 distinct requests lacks something else.
func BenchmarkPassOverAStuckBacklog(b *testing.B) {
	for _, lack := range []struct {
		name, policy string
		change       func(*model.Request)
	}{
		{"gpu", "", func(r *model.Request) { r.PerHost = model.Amounts{{Name: model.GPU, N: 1}} }},
		{"licence", "resources: {vcs: 1}", func(r *model.Request) { r.PerHost = model.Amounts{{Name: "vcs", N: 1}} }},
		{"limit", "limits: [{name: cap, per: [user], max: {jobs: 1}}]", func(*model.Request) {}},
		{"time", "reservations: [{name: fans, start: 2030-01-01T00:30:00Z, duration: 1d}]", func(*model.Request) {}},
	} {
		b.Run(lack.name, func(b *testing.B) {
			c := benchCluster(b, benchWorkers)
			c.do("worker", "g slots=64 mem=1T gpu=1")
			if lack.policy != "" {
				c.do("policy", lack.policy)
			}
			c.flood(100_000, func(i int) *model.Request {
				request := distinct(i)
				lack.change(request)
				return request
			})
			c.fill()
			passOver(b, c.State)
		})
	}
}

func BenchmarkPlacement(b *testing.B) {
	c := benchCluster(b, benchWorkers)
	c.flood(100_000, alike)
	b.ReportAllocs()
	placed := 0
	for b.Loop() {
		placed += len(Pass(c.State).Start)
	}
	b.ReportMetric(float64(placed)/b.Elapsed().Seconds(), "placements/s")
}

// One slot is free, and the jobs in all others end at different times.
func BenchmarkPassOnABusyCluster(b *testing.B) {
	busy := benchCluster(b, benchWorkers)
	busy.flood(benchWorkers*benchSlots-1, func(i int) *model.Request {
		return benchRequest(i, 1, 16<<30, time.Duration(3600+rand.New(rand.NewPCG(uint64(i), 2)).IntN(100_000))*time.Second)
	})
	busy.fill()
	for _, job := range []string{
		"queue=first slots=8", "queue=first exclusive", "queue=first tasks=2000",
		"queue=urgent slots=2", "queue=urgent array=1-200", "queue=urgent tasks=2000",
	} {
		b.Run(job, func(b *testing.B) {
			c := *busy
			c.do("submit", "bob "+job)
			c.do("submit", "cat")
			passOver(b, c.State)
		})
	}
}
