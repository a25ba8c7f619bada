package sim

import (
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// operations are what users and admins do besides submitting.
var operations = []action{
	{"kill", 3, controlOperation(model.ActionKill)},
	{"stop", 3, controlOperation(model.ActionStop)},
	{"resume", 2, controlOperation(model.ActionResume)},
	{"signal", 4, controlOperation(model.ActionSignal)},
	{"hold", 1, controlOperation(model.ActionHold)},
	{"release", 1, controlOperation(model.ActionRelease)},
	{"requeue", 4, controlOperation(model.ActionRequeue)},
	{"control all", 1, controlAll},
	{"modify", 3, onJob((*world).modify)},
	{"exec", 5, exec},
	{"apply a policy", 2, func(w *world) { w.applyPolicy(w.newPolicy()) }},
	{"close a queue", 1, func(w *world) { w.ask(admin, &state.SetQueue{Name: pick(w, queues...), Closed: w.percent(50)}, nil) }},
	{"drain", 1, func(w *world) {
		w.ask(admin, &state.Drain{Worker: pick(w, w.hosts...).name, Resume: w.percent(50)}, nil)
	}},
	{"remove", 1, func(w *world) { w.ask(admin, &state.Remove{Name: pick(w, w.hosts...).name, Force: w.percent(40)}, nil) }},
}

// onJob does something to any job, and most often to one that runs.
func onJob(do func(*world, *job)) func(*world) {
	return func(w *world) {
		if len(w.truth.live) > 0 && w.percent(50) {
			do(w, pick(w, w.truth.live...).job)
		} else if len(w.truth.jobs) > 0 {
			do(w, pick(w, w.truth.jobs...))
		}
	}
}

func controlOperation(action model.Action) func(*world) {
	return onJob(func(w *world, j *job) { w.control(j, action) })
}

func (w *world) control(j *job, action model.Action) {
	control := &state.Control{Action: action, Targets: []model.Target{w.randomTarget(j)}}
	switch action {
	case model.ActionSignal:
		control.Signal = int32(w.requests) // each has a number of its own, so that it can be traced
	case model.ActionRequeue:
		control.Force = w.sometimes("requeue --force")
	}
	w.ask(pick(w, j.owner, j.owner, j.owner, admin, pick(w, users...)), control, nil)
}

func controlAll(w *world) {
	w.ask(pick(w, users...), &state.Control{All: true, Action: pick(w, model.ActionKill, model.ActionStop, model.ActionResume, model.ActionHold, model.ActionRelease)}, nil)
}

func (w *world) modify(j *job) {
	modify := &state.Modify{Target: w.randomTarget(j)}
	switch change := &modify.Change; w.rng.IntN(8) {
	case 0, 1:
		modify.Limit = new(pick(w, 0, time.Second+w.upTo(10*time.Second)))
	case 2:
		change.Queue, change.Priority = new(pick(w, queues...)), new(int32(w.between(-2, 2)))
	case 3:
		change.Project = new(pick(w, projects...))
	case 4:
		change.Rerunnable, change.Retries = new(w.percent(50)), new(int32(w.between(0, 2)))
	case 5:
		change.Throttle = new(int32(w.between(0, 2)))
	case 6:
		change.Begin = new(w.raft.view.Now.Add(w.upTo(10*time.Second) - 3*time.Second))
	default:
		var shape model.Request
		w.newShape(&shape)
		change.Hosts, change.Tasks, change.PerTask = &shape.Hosts, &shape.Tasks, shape.PerTask
		change.On, change.Require = new(append([]string{}, shape.On...)), new(append([]model.Label{}, shape.Require...))
	}
	w.ask(pick(w, j.owner, admin), modify, nil)
}

// exec starts a step in a running job, and sometimes kills it as a client that is interrupted would.
func exec(w *world) {
	if len(w.truth.live) == 0 {
		return
	}
	a := pick(w, w.truth.live...)
	j := a.job
	target, err := model.ParseTarget((&model.Job{Spec: j.Spec, ID: j.id}).Label(a.id.Ref.Elem))
	w.must(err)
	start := &state.StartStep{Target: target, Spread: pick(w, model.EachHost, model.EachTask), Launch: launchOf(w.newCommand())}
	if w.percent(40) {
		start.Rank = new(int32(w.rng.IntN(len(a.Shares))))
	}
	w.ask(j.owner, start, func(result state.Result) {
		if result.Refusal == nil && !w.rates.faultsOff && w.percent(40) {
			w.ask(j.owner, &state.KillStep{Target: target, Serial: result.Serial, Step: result.Step}, nil)
		}
	})
}

func (w *world) applyPolicy(policy *model.Policy) {
	w.ask(admin, &state.SetPolicy{Policy: policy, Base: w.raft.view.PolicyVersion}, nil)
}
