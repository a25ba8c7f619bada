package growth

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

const (
	small, large = 3_000, 30_000
	tries        = 3
)

// trial is a cluster with some elements or jobs, of which every other one is chosen.
type trial struct {
	cluster
	chosen      []model.Ref
	ids, others []string
}

func newTrial(size int, array bool, order string) trial {
	t := trial{cluster: newCluster(large/2/slotsPerHost+1, slotsPerHost)}
	retries := func(spec *model.Spec) { spec.Retries = 1 }
	refOf := func(i int) model.Ref { return model.Ref{Job: model.JobID(i + 1)} }
	if array {
		t.submit(1, fmt.Sprint("1-", size), retries)
		refOf = func(i int) model.Ref { return model.Ref{Job: 1, Elem: int32(i)} }
	} else {
		t.submit(size, "", retries)
	}
	label := func(ref model.Ref) string { return t.Job(ref.Job).DisplayID(ref.Elem) }
	for i := 0; i < size; i += 2 {
		t.chosen, t.others = append(t.chosen, refOf(i)), append(t.others, label(refOf(i+1)))
	}
	switch order {
	case "reversed":
		slices.Reverse(t.chosen)
	case "scattered":
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(t.chosen), func(i, j int) { t.chosen[i], t.chosen[j] = t.chosen[j], t.chosen[i] })
	}
	for _, ref := range t.chosen {
		t.ids = append(t.ids, label(ref))
	}
	return t
}

type step func(*trial)

func control(action model.Action) step { return func(t *trial) { t.control(action, t.ids...) } }

// forEach makes a request for each id.
func forEach(request func(t *trial, target model.Target)) step {
	return func(t *trial) {
		for _, id := range t.ids {
			request(t, must(describe.ParseID(id)))
		}
	}
}

func holdOthers(t *trial) { t.control(model.ActionHold, t.others...) }

func killOthers(t *trial) { t.control(model.ActionKill, t.others...) }

func start(t *trial) {
	for nth, ref := range t.chosen {
		t.start(nth, ref)
	}
}

// end ends the chosen, of which none, half or all fail.
func end(halves int) step {
	return func(t *trial) {
		for nth, ref := range t.chosen {
			t.end(ref, int32(max(0, min(1, halves-nth%2))))
		}
	}
}

func passBackOff(t *trial) { t.pass(time.Minute) }

func drainAllButOne(t *trial) {
	for host := range t.Hosts() {
		if host.Name != hostName(0) {
			t.do(&state.Drain{Worker: host.Name})
		}
	}
}

// runThrough has the scheduler start all that is ready.
func runThrough(t *trial) {
	for plan := sched.Pass(t.State); !plan.Empty(); plan = sched.Pass(t.State) {
		t.do(plan)
		for _, started := range plan.Start {
			t.end(started.Ref, 0)
		}
	}
}

func list(request func(*trial) api.ListRequest) step {
	return func(t *trial) { t.list(request(t)) }
}

func (c *cluster) list(request api.ListRequest) (rows int) {
	for explainer := new(describe.Explainer); ; {
		page := must(explainer.JobsOf(c.State, c.Now, &ann).List(request))
		if rows, request.Cursor = rows+len(page.Jobs), page.Cursor; page.Cursor == "" {
			return rows
		}
	}
}

// wait follows the chosen as they end.
func wait(t *trial) {
	watch := must(describe.NewWatch(t.State, must(describe.ParseIDs(t.ids))))
	for _, ref := range t.chosen {
		t.end(ref, 0)
		watch.Unfinished(t.State)
	}
	watch.Progress(t.State)
}

func describeEach[Reply any](answer func(*describe.Jobs, model.Target) (Reply, error)) step {
	return func(t *trial) {
		jobs := t.jobs()
		forEach(func(_ *trial, target model.Target) { must(answer(jobs, target)) })(t)
	}
}

// The last step of each is measured, and those before prepare for it.
var commands = []struct {
	name  string
	steps []step
}{
	{"kill", []step{control(model.ActionKill)}},
	{"kill one by one", []step{forEach(func(t *trial, target model.Target) { t.control(model.ActionKill, target.String()) })}},
	{"kill running", []step{start, control(model.ActionKill)}},
	{"kill all", []step{holdOthers, start, func(t *trial) { t.control(model.ActionKill) }}},
	{"hold", []step{control(model.ActionHold)}},
	{"release", []step{control(model.ActionHold), control(model.ActionRelease)}},
	{"stop", []step{holdOthers, control(model.ActionStop)}},
	{"stop running", []step{start, control(model.ActionStop)}},
	{"resume", []step{control(model.ActionStop), control(model.ActionResume)}},
	{"resume running", []step{start, control(model.ActionStop), control(model.ActionResume)}},
	{"signal", []step{control(model.ActionSignal)}},
	{"signal running", []step{start, control(model.ActionSignal)}},
	{"requeue killed", []step{control(model.ActionKill), control(model.ActionRequeue)}},
	{"requeue running", []step{start, control(model.ActionRequeue)}},
	{"requeue done", []step{start, end(0), control(model.ActionRequeue)}},
	{"modify", []step{start, forEach(func(t *trial, target model.Target) { t.ask(&state.Modify{Target: target, Limit: new(time.Hour)}) })}},
	{"wait", []step{start, wait}},
	{"list by ids", []step{holdOthers, list(func(t *trial) api.ListRequest { return api.ListRequest{IDs: t.ids, Details: true} })}},
	{"list expanded", []step{holdOthers, start, list(func(*trial) api.ListRequest { return api.ListRequest{Expand: true, Fold: true} })}},
	{"show", []step{killOthers, describeEach((*describe.Jobs).Show)}},
	{"why", []step{holdOthers, describeEach((*describe.Jobs).Why)}},
	{"start among held", []step{holdOthers, start}},
	{"start among killed", []step{killOthers, start}},
	{"start signalled", []step{control(model.ActionSignal), start}},
	{"schedule among held", []step{holdOthers, drainAllButOne, runThrough}},
	{"end, none failing", []step{holdOthers, start, end(0)}},
	{"end, half failing", []step{holdOthers, start, end(1)}},
	{"end, all failing", []step{holdOthers, start, end(2)}},
	{"retry", []step{holdOthers, start, end(2), passBackOff}},
	{"expire", []step{start, end(0), func(t *trial) { t.pass(month) }}},
}

// prepared returns copies of some trials on which all steps but the last have been taken.
func prepared(steps []step, trials ...trial) []trial {
	trials = slices.Clone(trials)
	for i := range trials {
		for _, prepare := range steps[:len(steps)-1] {
			prepare(&trials[i])
		}
	}
	return trials
}

// cost returns the time that a step takes on one of some trials, which it leaves as they are.
func cost(measured step, trials []trial) time.Duration {
	runtime.GC()
	return timed(func() {
		for _, t := range trials {
			measured(&t)
		}
	}) / time.Duration(len(trials))
}

// BenchmarkTenfold reports how many times as much each command costs at 10 N as at N. The small size
// is run on ten clusters in turn, so that both sizes make the same demands on caches and the collector.
func BenchmarkTenfold(b *testing.B) {
	for _, shape := range []string{"array", "jobs"} {
		for _, order := range []string{"in order", "reversed", "scattered"} {
			b.Run(shape+"/"+order, func(b *testing.B) {
				var few []trial
				for range large / small {
					few = append(few, newTrial(small, shape == "array", order))
				}
				many := newTrial(large, shape == "array", order)
				for _, command := range commands {
					b.Run(command.name, func(b *testing.B) {
						measured, few, many := command.steps[len(command.steps)-1], prepared(command.steps, few...), prepared(command.steps, many)
						atSmall, atLarge := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
						for b.Loop() {
							for range tries {
								atSmall, atLarge = min(atSmall, cost(measured, few)), min(atLarge, cost(measured, many))
							}
						}
						b.ReportMetric(0, "ns/op")
						b.ReportMetric(float64(atLarge)/float64(atSmall), "ratio")
						b.ReportMetric(float64(atLarge.Microseconds())/1000, "ms")
					})
				}
			})
		}
	}
}
