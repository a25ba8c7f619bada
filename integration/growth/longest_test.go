package growth

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

const busyHosts = 2000

func numbered(format string, count int, number func(int) int) (items []string) {
	for i := range count {
		items = append(items, fmt.Sprintf(format, number(i)))
	}
	return items
}

// spans is an array of so many ranges.
func spans(count int) string {
	var ranges []string
	for i := range count {
		ranges = append(ranges, fmt.Sprintf("%d-%d", 200*i, 200*i+99))
	}
	return strings.Join(ranges, ",")
}

func (c *cluster) schedule() {
	for plan := sched.Pass(c.State); !plan.Empty(); plan = sched.Pass(c.State) {
		c.do(plan)
	}
}

// endAll has each host report the end of all its tasks.
func (c *cluster) endAll(code int32) {
	for host := range c.Hosts() {
		report := &state.Report{Worker: host.Name, Incarnation: 1, Sequence: c.Index}
		for task := range c.TasksOn(host.Name) {
			report.Tasks = append(report.Tasks, model.Status{ID: task.ID, Phase: model.Ended, Outcome: model.Exited, Code: code})
		}
		c.do(report)
	}
}

// everyControl takes some jobs through every action.
func (c *cluster) everyControl(ids ...string) {
	for _, action := range []model.Action{model.ActionStop, model.ActionResume, model.ActionSignal, model.ActionKill, model.ActionRequeue} {
		c.control(action, ids...)
	}
}

func wide(spec *model.Spec) {
	spec.Request.Tasks, spec.Request.Hosts, spec.Spread = model.MaxTasks, model.MaxOnHosts, model.EachTask
	for i := range model.MaxOnHosts {
		spec.Request.On = append(spec.Request.On, hostName(i))
	}
}

// thousandLimits has some of each kind, of which every job counts in 30.
func thousandLimits(policy *model.Policy) {
	policy.Limits = nil
	for i := range 1000 {
		limit := model.Limit{Name: fmt.Sprint("limit", i), Max: model.Amounts{{Name: model.Slots, N: 1 << 30}}, Per: model.Per{User: i%2 == 0, Host: i%3 == 0}}
		switch {
		case i < 29:
		case i < 529:
			limit.Match.Users = []string{fmt.Sprint("user", i-29)}
		default:
			limit.Match.Hosts = []string{hostName(i) + "*"}
		}
		policy.Limits = append(policy.Limits, limit)
	}
}

func (c *cluster) submitForUsers(users, each int) {
	for i := range users {
		c.submit(1, fmt.Sprint("1-", each), func(spec *model.Spec) { spec.Request.User = fmt.Sprint("user", i) })
	}
}

var largest = []struct {
	name         string
	hosts, slots int
	run          func(*cluster)
}{
	{"all of 200,000 jobs", 0, 0, func(c *cluster) {
		c.submit(200_000, "")
		c.control(model.ActionHold)
		c.control(model.ActionRelease)
		c.control(model.ActionKill)
	}},
	{"100,000 ids of jobs", 0, 0, func(c *cluster) {
		c.submit(100_000, "")
		c.everyControl(numbered("%d", 100_000, func(i int) int { return i + 1 })...)
	}},
	{"100,000 ids of elements", 0, 0, func(c *cluster) {
		c.submit(1, "1-10000000")
		c.everyControl(numbered("1_%d", 100_000, func(i int) int { return i*7919%10_000_000 + 1 })...)
	}},
	{"an array of 10,000,000", 0, 0, func(c *cluster) {
		c.submit(1, "1-10000000")
		c.everyControl("1")
		c.everyControl("1_[2-9999999]")
		c.everyControl("1_[1-2000000:2]")
		c.everyControl("1")
	}},
	{"a range over an array with a step", 0, 0, func(c *cluster) {
		c.submit(1, "1-19999999:2")
		c.everyControl("1_[1-10000000]")
	}},
	{"an array of 100,000 ranges", 0, 0, func(c *cluster) {
		c.submit(1, spans(model.MaxArraySpans))
		c.everyControl("1")
		c.everyControl("1_[" + spans(model.MaxArraySpans-1) + "]")
		c.everyControl(numbered("1_%d", 20_000, func(i int) int { return i * 200 })...)
	}},
	{"a batch of the largest arrays", 0, 0, func(c *cluster) {
		c.submit(api.MaxBulk, spans(500))
		c.control(model.ActionKill)
		c.pass(month)
	}},
	{"a batch with the most dependencies", 0, 0, func(c *cluster) {
		c.submit(10_000, "")
		dependencies := must(model.ParseDependencies("ok" + strings.Join(numbered(":%d", 10_000, func(i int) int { return i + 1 }), "")))
		c.submit(api.MaxBulkDependencies/len(dependencies), "", func(spec *model.Spec) { spec.After = dependencies })
		c.control(model.ActionKill)
	}},
	{"200,000 dependents of one job", 0, 0, func(c *cluster) {
		c.submit(1, "")
		c.submit(200_000, "", func(spec *model.Spec) { spec.After = must(model.ParseDependencies("ok:1")) })
		c.control(model.ActionKill, "1")
		c.pass(0)
	}},
	{"100,000 running elements", busyHosts, 50, func(c *cluster) {
		c.submit(1, "1-200000")
		c.schedule()
		c.ask(&state.Modify{Target: model.Target{Job: 1}, Limit: new(time.Hour)})
		c.everyControl("1")
	}},
	{"200,000 failed elements", busyHosts, 100, func(c *cluster) {
		c.submit(1, "1-200000")
		c.schedule()
		c.endAll(1)
		ended := c.State
		c.control(model.ActionRequeue, "1")
		c.State = ended
		c.pass(month)
	}},
	{"100,000 retries due at once", busyHosts, 50, func(c *cluster) {
		c.submit(1, "1-100000", func(spec *model.Spec) { spec.Retries = 1 })
		c.schedule()
		c.endAll(1)
		c.pass(time.Minute)
	}},
	{"200,000 jobs that begin at once", 0, 0, func(c *cluster) {
		c.submit(200_000, "", func(spec *model.Spec) { spec.Begin = c.Now.Add(time.Second) })
		c.pass(time.Minute)
	}},
	{"starts with 1,000 signals owed", 256, 16, func(c *cluster) {
		c.submit(1, "1-5000")
		for range 1000 {
			c.control(model.ActionSignal, "1")
		}
		c.schedule()
	}},
	{"200,000 tasks on 20,000 named hosts", model.MaxOnHosts, 10, func(c *cluster) {
		c.submit(api.MaxBulk, "", wide)
		c.schedule()
		c.everyControl("1")
		c.ask(&state.Control{Action: model.ActionRequeue, Targets: []model.Target{{Job: 1}}, Force: true})
		c.control(model.ActionKill)
		c.do(&state.Elected{})
	}},
	{"1,000 limits over 32,000 running", busyHosts, 16, func(c *cluster) {
		c.submitForUsers(500, 64)
		c.schedule()
		c.setPolicy(thousandLimits)
		c.do(&state.SetQueue{Name: c.Policy.Queues[0].Name, Closed: true})
	}},
	{"starts under 1,000 limits", 256, 16, func(c *cluster) {
		c.setPolicy(thousandLimits)
		c.submitForUsers(64, 64)
		c.schedule()
	}},
	{"loss of a host with 10,000 jobs", 1, 10_000, func(c *cluster) {
		c.submit(10_000, "")
		c.schedule()
		c.do(&state.Drain{Worker: hostName(0)})
		c.do(&state.DeclareLost{Worker: hostName(0), Epoch: c.Host(hostName(0)).Epoch, LastSentIndex: c.Index})
	}},
}

// BenchmarkLongestEntry reports for how long any one entry of a large request keeps others waiting.
func BenchmarkLongestEntry(b *testing.B) {
	for _, request := range largest {
		b.Run(request.name, func(b *testing.B) {
			var longest []time.Duration
			for b.Loop() {
				c := newCluster(request.hosts, int64(request.slots))
				request.run(&c)
				longest = append(longest, c.longest)
			}
			b.ReportMetric(float64(slices.Min(longest).Milliseconds()), "ms/entry")
		})
	}
}

// BenchmarkListAmongAMillion lists the few that match, while a million others wait.
func BenchmarkListAmongAMillion(b *testing.B) {
	for _, shape := range []struct {
		name, array string
		count       int
	}{{"jobs", "", 1_000_000}, {"arrays", "1-1000", 1000}} {
		b.Run(shape.name, func(b *testing.B) {
			c := newCluster(4, slotsPerHost)
			c.submit(shape.count, shape.array)
			c.schedule()
			c.submit(64, "", func(spec *model.Spec) { spec.Request.User, spec.Request.Project = "bob", "chip" })
			for name, request := range map[string]api.ListRequest{
				"running": {States: []model.State{model.Runs, model.Susp}}, "user": {Users: []string{"bob"}, All: true},
				"host": {Hosts: []string{hostName(0)}}, "project": {Projects: []string{"chip"}},
			} {
				request.Expand, request.Fold, request.Details = true, true, true
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						b.ReportMetric(float64(c.list(request)), "rows")
					}
				})
			}
		})
	}
}
