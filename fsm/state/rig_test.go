package state

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"xce/fsm/model"
)

var (
	ann = model.Caller{Name: "ann", UID: 1001}
	bob = model.Caller{Name: "bob", UID: 1002}
)

// rig drives a state by hand, and recounts it after every command.
type rig struct {
	testing.TB
	*State
	clock model.Time
}

func newRig(t testing.TB, workers ...string) *rig {
	r := &rig{TB: t, State: New(), clock: model.TimeOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	for _, name := range workers {
		r.addWorker(name, map[string]int64{model.Slots: 4, model.Mem: 8 << 30})
	}
	return r
}

func (r *rig) try(command Command) Result {
	r.Helper()
	r.State = r.Fork()
	results, _ := r.Apply(r.Index+1, r.clock, []Command{command})
	if err := r.Check(); err != nil {
		r.Fatalf("after %T: %v", command, err)
	}
	return results[0]
}

func (r *rig) do(command Command) Result {
	r.Helper()
	result := r.try(command)
	if result.Refusal != nil || len(result.Skipped) > 0 {
		r.Fatalf("%T was refused: %+v %v", command, result.Refusal, result.Skipped)
	}
	return result
}

func (r *rig) as(by model.Caller, command Command) *Once {
	once := &Once{By: by, Command: command}
	binary.BigEndian.PutUint64(once.ID[:], r.Index)
	return once
}

func (r *rig) sleep(d time.Duration) {
	r.clock = r.clock.Add(d)
	r.do(&Tick{})
}

func (r *rig) policy(edit func(*model.Policy)) {
	policy := *r.Policy
	edit(&policy)
	r.do(&SetPolicy{Policy: &policy, Base: r.PolicyVersion})
}

func (r *rig) addWorker(name string, capacity map[string]int64) {
	r.do(&Enroll{Node: model.Node{Name: name}})
	r.do(&Report{Worker: name, Sequence: r.Index, Offer: &model.Offer{Capacity: model.AmountsOf(capacity)}})
}

func submission(options ...func(*model.Spec)) *Submit {
	request := &model.Request{User: ann.Name, UID: ann.UID, Tasks: 1, Hosts: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}}
	submit := &Submit{Spec: model.Spec{Request: request, Launch: &model.Launch{}}}
	for _, option := range options {
		option(&submit.Spec)
	}
	return submit
}

func array(text string) func(*model.Spec) {
	return func(spec *model.Spec) { spec.Array, _ = model.ParseArray(text) }
}

func after(text string) func(*model.Spec) {
	return func(spec *model.Spec) {
		deps, _ := model.ParseDependencies(text)
		spec.After = append(spec.After, deps...)
	}
}

func twoHosts(spec *model.Spec) {
	spec.Request.Hosts, spec.Request.Tasks, spec.Spread = 2, 2, model.EachHost
}

func rerunnable(spec *model.Spec) { spec.Request.Rerunnable = true }

func (r *rig) submit(options ...func(*model.Spec)) {
	r.Helper()
	r.do(r.as(ann, submission(options...)))
}

func (r *rig) ref(label string) model.Ref {
	target, _ := model.ParseTarget(label)
	return model.Ref{Job: target.Job, Elem: target.In(r.Job(target.Job).Array)[0].From}
}

func (r *rig) place(label string, hosts ...string) bool {
	r.Helper()
	start := Start{Ref: r.ref(label)}
	for _, host := range hosts {
		start.Parts = append(start.Parts, HostTasks{Host: host, Tasks: 1})
	}
	return r.do(&Schedule{Start: []Start{start}}).Count == 1
}

func (r *rig) start(label string, hosts ...string) {
	r.Helper()
	if !r.place(label, hosts...) {
		r.Fatalf("job %s did not start", label)
	}
}

// report ends a job's tasks on one host.
func (r *rig) report(label, host string, outcome model.Outcome, code int32) {
	r.Helper()
	report := &Report{Worker: host, Sequence: r.Index, Seen: r.Index}
	for task := range r.TasksOn(host) {
		if task.ID.Run.Ref == r.ref(label) {
			report.Tasks = append(report.Tasks, model.Status{ID: task.ID, Phase: model.Ended, Outcome: outcome, Code: code})
		}
	}
	r.do(report)
}

func (r *rig) runToEnd(label string, code int32) {
	r.Helper()
	r.start(label, "w1")
	r.report(label, "w1", model.Exited, code)
}

func (r *rig) lose(host string) {
	r.do(&DeclareLost{Worker: host, Epoch: r.Host(host).Epoch, LastSentIndex: r.Index})
}

func control(action model.Action, label string) *Control {
	target, _ := model.ParseTarget(label)
	return &Control{Action: action, Targets: []model.Target{target}}
}

// expect checks where an element is: ready, blocked, running, ending, done, or its reason for EXIT.
func (r *rig) expect(label, want string) {
	r.Helper()
	ref := r.ref(label)
	job, run := r.Job(ref.Job), r.Run(ref)
	drop := slices.IndexFunc(job.EndedUnstarted, func(drop model.UnstartedEnd) bool { return drop.Elements.Has(ref.Elem) })
	got := "done"
	switch {
	case job.Ready().Has(ref.Elem):
		got = "ready"
	case job.Waiting.Has(ref.Elem):
		got = "blocked"
	case drop >= 0:
		got = string(job.EndedUnstarted[drop].Reason)
	case isLive(run) && run.Disposition == model.Undecided:
		got = "running"
	case isLive(run):
		got = "ending"
	case run != nil && run.Reason != "":
		got = string(run.Reason)
	}
	if got != want {
		r.Fatalf("job %s is %s, want %s", label, got, want)
	}
}

func (r *rig) expectSlots(host string, want int64) {
	r.Helper()
	if got := r.Host(host).Used.Get(model.Slots); got != want {
		r.Fatalf("%s has %d slots in use, want %d", host, got, want)
	}
}
