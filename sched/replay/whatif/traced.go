package whatif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched/replay/whatif/trace"
)

// MaxHosts bounds the machine that a trace runs on.
const MaxHosts = 200_000

// Machine is a simulated cluster, with Slots in all, divided as evenly as possible among its Hosts.
type Machine struct{ Hosts, Slots int64 }

// traceWorkload is the workload of a trace.
type traceWorkload struct {
	jobs    []trace.Job // those that have yet to be submitted
	machine Machine
	uids    map[string]uint32
	results []runResult // by job id, from 1
	launch  model.Launch
}

// RunTrace simulates a trace on an empty machine.
func RunTrace(t *trace.Trace, machine Machine, policy *model.Policy, progress Progress) (*Outcome, error) {
	load := &traceWorkload{jobs: t.Jobs, machine: machine, uids: map[string]uint32{}}
	noRecords := *policy
	noRecords.Settings.MaxFinished = 0 // nothing in a trace refers to a job that has ended
	start := state.New()
	start.Apply(1, load.next(), append(machine.enrollCommands(policy), &state.SetPolicy{Policy: &noRecords}))
	s := newSimulation(start, load)
	maps.Copy(s.collector.outcome.Skipped, t.Skipped)
	return s.run(progress)
}

// memPerSlot is a typical host's memory per slot. A memory limit charges a job by it, if the job's queue has no default memory.
const memPerSlot = 4 << 30

// enrollCommands adds a controller and the hosts. A trace says nothing of memory or labels,
// so the hosts get all that a queue could ask for.
func (m Machine) enrollCommands(policy *model.Policy) []state.Command {
	var labels []model.Label
	mem := int64(memPerSlot)
	for _, queue := range policy.Queues {
		labels, mem = append(labels, queue.Require...), max(mem, queue.DefaultMem, queue.DefaultMemPerSlot)
	}
	mem = min(mem, 1<<62/max(m.Slots, 1))
	slices.SortFunc(labels, model.Label.Compare)
	commands := []state.Command{&state.Enroll{Node: model.Node{Name: "controller", Role: model.RoleController, Format: model.NewestFormat}}}
	for i := range m.Hosts {
		name, slots := fmt.Sprint("host", i+1), (m.Slots+m.Hosts-1-i)/m.Hosts
		capacity := model.Amounts{{Name: model.Mem, N: mem * slots}, {Name: model.Slots, N: slots}}
		commands = append(commands, &state.Enroll{Node: model.Node{Name: name, Role: model.RoleWorker}},
			&state.Report{Worker: name, Sequence: 1, Offer: &model.Offer{Capacity: capacity, Labels: labels}})
	}
	return commands
}

func (t *traceWorkload) next() model.Time {
	if len(t.jobs) == 0 {
		return model.Never
	}
	return t.jobs[0].Submit
}

func (t *traceWorkload) deliver(s *simulation) {
	job := &t.jobs[0]
	t.jobs = t.jobs[1:]
	if job.Width > t.machine.Slots {
		s.collector.outcome.skip("wider than the machine", 1)
		return
	}
	request := t.request(job, s.Policy)
	if request.Check() != nil {
		s.collector.outcome.skip("wider than a job may be", 1)
		return
	}
	result, _ := s.apply(&state.Submit{Spec: model.Spec{Request: request, Launch: &t.launch}})
	if result.Refusal != nil {
		s.collector.outcome.refuse(result.Refusal, 1)
		return
	}
	t.results = append(t.results, runResult{runTime: job.Run, outcome: model.Exited})
}

func (t *traceWorkload) request(job *trace.Job, policy *model.Policy) *model.Request {
	user := cmp.Or(job.User, "unknown")
	if t.uids[user] == 0 {
		t.uids[user] = uint32(len(t.uids) + 1)
	}
	request := &model.Request{User: user, UID: t.uids[user], Limit: job.Limit}
	if t.machine.Hosts == 1 {
		request.Hosts, request.Tasks, request.PerTask = 1, 1, model.Amounts{{Name: model.Slots, N: job.Width}}
	} else {
		request.Tasks, request.PerTask = int32(job.Width), model.Amounts{{Name: model.Slots, N: 1}}
	}
	if policy.ListsProject(job.Group) {
		request.Project = job.Group
	}
	if policy.Queue(job.Queue) != nil {
		request.Queue = job.Queue
	}
	return request
}

func (t *traceWorkload) runResult(run *model.Run, _ model.Time) *runResult {
	return &t.results[run.ID.Ref.Job-1]
}
