package sim

import (
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

func plainJob(by model.Caller, command string) *state.Submit {
	return &state.Submit{Spec: model.Spec{
		Request: &model.Request{User: by.Name, UID: by.UID, Tasks: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}},
		Launch:  launchOf(command),
	}}
}

func launchOf(command string) *model.Launch {
	return &model.Launch{Args: []string{command}, Dir: model.TextOf("/work"), Env: model.TextOf("PATH=/bin")}
}

// submit sends a job, and often a control or a fault right behind it.
func (w *world) submit() {
	by := pick(w, users...)
	w.ask(by, w.newJob(by), func(result state.Result) {
		if result.Refusal != nil || w.rates.faultsOff {
			return
		}
		soon := func() time.Duration { return w.upTo(pick(w, 5*time.Millisecond, 200*time.Millisecond)) }
		if w.sometimes("control just after submit") {
			w.after(soon(), func() {
				w.control(w.truth.job(result.Job), pick(w, model.ActionKill, model.ActionStop, model.ActionSignal, model.ActionRequeue, model.ActionHold))
			})
		}
		if w.sometimes("fault just after submit") {
			w.after(soon()/4, func() { pick(w, faults...).do(w) })
		}
	})
}

func (w *world) newJob(by model.Caller) *state.Submit {
	submit := plainJob(by, w.newCommand())
	spec, request := &submit.Spec, submit.Spec.Request
	request.Project, request.Queue = pick(w, projects...), pick(w, queues...)
	request.Rerunnable, submit.Hold = w.percent(30) || w.sometimes("rerunnable"), w.sometimes("held") && w.percent(30)
	w.newShape(request)
	spec.Spread = pick(w, model.Once, model.EachHost, model.EachHost, model.EachTask)
	if w.sometimes("gpus") {
		request.PerHost = request.PerHost.With(model.GPU, int64(w.between(1, 2)))
	}
	if w.sometimes("licences") {
		request.PerHost = request.PerHost.With(licence, pick[int64](w, 1, 1, 2))
	}
	spec.Launch.OwnTmpDir = w.percent(50) // State.Fit drops it for an old controller
	if w.sometimes("needs the newest format") {
		request.Format = model.NewestFormat // State.Gate refuses it for an old controller
	}
	if w.sometimes("time limit") {
		request.Limit = time.Second + w.upTo(10*time.Second)
	}
	if w.sometimes("priority") {
		request.Priority = int32(w.between(-2, 2))
	}
	if w.sometimes("retries") {
		spec.Retries = int32(w.between(1, 2))
	}
	if w.sometimes("begins later") {
		spec.Begin = w.raft.view.Now.Add(w.upTo(10 * time.Second))
	}
	switch {
	case w.sometimes("array"):
		spec.Array = w.parseArray(pick(w, "0-2", "0-2%1", "0-4%2", "0-4:2", "2"))
	case w.sometimes("key"):
		spec.Key = pick(w, "a", "b")
	case w.sometimes("many at once") && w.percent(30):
		submit.Variants = []state.Variant{{Name: "first", Args: []string{works}}, {Name: "second", Args: []string{w.newCommand()}}}
	}
	for len(w.truth.jobs) > 0 && len(spec.After) < 2 && w.sometimes("dependency") {
		w.addDependency(spec)
	}
	return submit
}

func (w *world) newCommand() string {
	if w.percent(10) || w.sometimes("runs for ever") {
		return serves
	}
	return pick(w, works, works, works, grinds)
}

// newShape asks for tasks, hosts, slots and memory that an idle cluster has.
func (w *world) newShape(request *model.Request) {
	hosts, slots := len(w.hosts), pick[int64](w, 1, 1, 2)
	request.Hosts, request.Tasks, request.On, request.Require = 0, 1, nil, nil
	switch {
	case w.percent(10) || w.sometimes("several hosts"):
		request.Hosts = int32(w.between(2, hosts))
		request.Tasks = int32(w.between(int(request.Hosts), int(request.Hosts)*2/int(slots)))
	case w.sometimes("several tasks"):
		request.Tasks = int32(w.between(2, hosts*2/int(slots)))
	case w.sometimes("named host"):
		request.On = []string{pick(w, w.hosts...).name}
	case w.sometimes("label"):
		request.Require = []model.Label{fastDisk}
	}
	request.PerTask = model.Amounts{{Name: model.Slots, N: slots}}
	if w.sometimes("memory") {
		request.PerTask = request.PerTask.With(model.Mem, int64(w.between(1, 2))*gibibyte)
	}
	request.Exclusive = w.sometimes("exclusive") && w.percent(30)
}

func (w *world) addDependency(spec *model.Spec) {
	parent := pick(w, w.truth.jobs...)
	dependency := model.Dependency{When: pick(w, model.AfterOK, model.AfterFail, model.AfterAny, model.AfterStart), On: w.randomTarget(parent)}
	if parent.Array != nil && len(spec.After) == 0 && w.percent(50) {
		spec.Array, dependency = parent.Array, model.Dependency{When: model.AfterEach, On: model.Target{Job: parent.id}}
	}
	spec.After = append(spec.After, dependency)
}

// randomTarget names a whole job, or a few of its elements.
func (w *world) randomTarget(j *job) model.Target {
	target := model.Target{Job: j.id}
	if size := int(j.Array.Size()); j.Array != nil && w.percent(50) {
		from := w.rng.IntN(size)
		target.Indexes = w.parseArray(j.Array.Format(model.Between(int32(from), int32(w.between(from+1, min(from+2, size))))))
	}
	return target
}

func (w *world) parseArray(text string) *model.Array {
	array, err := model.ParseArray(text)
	w.must(err)
	return array
}
