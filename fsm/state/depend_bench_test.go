package state

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"xce/fsm/model"
)

// pipeline is some parents, which are the elements of job 1 unless it says otherwise, and their dependents.
type pipeline struct {
	name       string
	conditions string
	submit     func(p *pipelineRun, when string)
}

const everyCondition = "ok fail any start each"

var pipelines = []pipeline{
	{"no-dependents", "none", func(p *pipelineRun, _ string) { p.parentArray() }}, // for comparison
	{"whole", everyCondition, func(p *pipelineRun, when string) {
		p.parentArray()
		p.submit(array(fmt.Sprint("1-", p.n)), after(when+":1"))
	}},
	{"list", "ok fail any start", func(p *pipelineRun, when string) {
		p.parentArray()
		p.submit(after(fmt.Sprintf("%s:1_[1-%d]", when, p.n)))
		p.submit(after(fmt.Sprintf("%s:1_[1-%d:2]", when, p.n)))
	}},
	{"many-on-whole", "ok fail any start", func(p *pipelineRun, when string) {
		p.parentArray()
		for range p.n {
			p.submit(after(when + ":1"))
		}
	}},
	{"many-on-list", "ok fail any start", func(p *pipelineRun, when string) {
		p.parentArray()
		for range p.n {
			p.submit(after(fmt.Sprintf("%s:1_[2-%d:2]", when, p.n)))
		}
	}},
	{"one-per-element", everyCondition, func(p *pipelineRun, when string) {
		p.parentArray()
		for i := 1; i <= p.n; i++ {
			if when == "each" {
				p.submit(array(fmt.Sprint(i)), after("each:1"))
			} else {
				p.submit(after(fmt.Sprintf("%s:1_%d", when, i)))
			}
		}
	}},
	{"one-per-pair", "ok fail any start", func(p *pipelineRun, when string) {
		p.parentArray()
		for i := 1; i <= p.n/2; i++ {
			p.submit(after(fmt.Sprintf("%s:1_[%d,%d]", when, i, p.n+1-i)))
		}
	}},
	{"most-dependencies", everyCondition, func(p *pipelineRun, when string) {
		words := []string{when}
		for range p.n / 3 { // 10,000 is the limit
			words = append(words, p.parentJob(array("1")).String())
		}
		p.submit(array("1"), after(strings.Join(words, ":")))
	}},
}

// pipelineRun applies each command in an entry of its own, which is the most costly way.
type pipelineRun struct {
	testing.TB
	*State
	n       int
	parents []model.Ref
}

func (p *pipelineRun) do(command Command) Result {
	p.State = p.Fork()
	results, _ := p.Apply(p.Index+1, 1, []Command{command})
	if err := results[0].Err(); err != nil {
		p.Fatal(err)
	}
	return results[0]
}

func (p *pipelineRun) submit(options ...func(*model.Spec)) model.JobID {
	return p.do(submission(options...)).Job
}

func (p *pipelineRun) parentJob(options ...func(*model.Spec)) model.JobID {
	id := p.submit(options...)
	for elem := range p.Job(id).Array.Size() {
		p.parents = append(p.parents, model.Ref{Job: id, Elem: elem})
	}
	return id
}

func (p *pipelineRun) parentArray() { p.parentJob(array(fmt.Sprint("1-", p.n))) }

func (p *pipelineRun) start(ref model.Ref) {
	if p.do(&Schedule{Start: []Start{{Ref: ref, Parts: []HostTasks{{Host: p.hostOf(ref), Tasks: 1}}}}}).Count != 1 {
		p.Fatalf("%v did not start", ref)
	}
}

// hostOf spreads the parents over hosts of 100 slots.
func (p *pipelineRun) hostOf(ref model.Ref) string {
	return fmt.Sprint("w", (int(ref.Job)-1+int(ref.Elem))/100)
}

func (p *pipelineRun) end(ref model.Ref, failed bool) {
	status := model.Status{ID: model.TaskID{Run: p.Run(ref).ID}, Phase: model.Ended, Outcome: model.Exited}
	if failed {
		status.Code = 1
	}
	p.do(&Report{Worker: p.hostOf(ref), Sequence: p.Index, Seen: p.Index, Tasks: []model.Status{status}})
}

func newPipelineRun(t testing.TB, n int) *pipelineRun {
	p := &pipelineRun{TB: t, State: New(), n: n}
	p.do(controller("c1", model.NewestFormat))
	for i := range n / 100 {
		name := fmt.Sprint("w", i)
		p.do(&Enroll{Node: model.Node{Name: name}})
		p.do(&Report{Worker: name, Sequence: p.Index, Offer: &model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: 100}}}})
	}
	return p
}

// finish ends the parents in an order, and sees that nothing still waits for them.
func (p *pipelineRun) finish(order, failing string) {
	if failing != "killed" {
		for _, ref := range p.parents {
			p.start(ref)
		}
	}
	switch order {
	case "reversed":
		slices.Reverse(p.parents)
	case "scattered":
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(p.parents), func(i, j int) { p.parents[i], p.parents[j] = p.parents[j], p.parents[i] })
	}
	for _, ref := range p.parents {
		if failing == "killed" {
			p.do(control(model.ActionKill, p.Job(ref.Job).DisplayID(ref.Elem)))
		} else {
			p.end(ref, failing == "all" || failing == "half" && (int(ref.Job)+int(ref.Elem))%2 == 0)
		}
	}
	for p.backlog.Len() > 0 {
		p.do(&Tick{})
	}
	for job := range p.UnfinishedJobs("", 0) {
		if !job.Ready().Equal(job.Waiting) {
			p.Fatalf("job %d still waits", job.ID)
		}
	}
}

// reportGrowth reports how many times as much CPU time it takes to run at 30,000 as at 3,000.
func reportGrowth(b *testing.B, run func(*pipelineRun)) {
	now := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	timed := func(n, times int) time.Duration {
		runtime.GC()
		began := now()
		var kept []*pipelineRun // so that the collector has as much to do at either size
		for i := range times {
			kept = append(kept, newPipelineRun(b, n))
			run(kept[i])
		}
		return now() - began
	}
	var small, large time.Duration
	for b.Loop() {
		small, large = small+timed(3_000, 10)/10, large+timed(30_000, 1)
	}
	b.ReportMetric(float64(large.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(float64(large)/float64(small), "ratio")
}

// BenchmarkDependencyGrowth shows that dependencies take linear time: no ratio should be above 13.
func BenchmarkDependencyGrowth(b *testing.B) {
	for _, shape := range pipelines {
		for when := range strings.FieldsSeq(shape.conditions) {
			for _, order := range []string{"ordered", "reversed", "scattered"} {
				for _, failing := range []string{"none", "half", "all", "killed"} {
					b.Run(strings.Join([]string{shape.name, when, order, failing}, "/"), func(b *testing.B) {
						reportGrowth(b, func(p *pipelineRun) {
							shape.submit(p, when)
							p.finish(order, failing)
						})
					})
				}
			}
		}
	}
}

// BenchmarkSingletonGrowth does the same for the singletons of one name.
func BenchmarkSingletonGrowth(b *testing.B) {
	reportGrowth(b, func(p *pipelineRun) {
		for range p.n {
			p.parentJob(singleton)
		}
		for _, ref := range p.parents {
			p.start(ref)
			p.end(ref, false)
		}
	})
}
