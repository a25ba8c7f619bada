package jobs

import (
	"cmp"
	"slices"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// addNeeds gives a job's launch its confinement, and tells its request what that launch needs of a host.
func addNeeds(spec *model.Spec, cpuBind string) error {
	launch, request := spec.Launch, spec.Request
	confine, err := confinementOf(cpuBind)
	if confine != model.ConfineByDefault {
		launch.Binding = cmp.Or(launch.Binding, &model.Binding{})
		launch.Binding.Confine = confine
	}
	request.Cores = coreUse(launch)
	if request.Container = launch.Container != nil; request.Container && launch.Container.Image == "" {
		return validate.Errorf("a job's container needs an image")
	}
	if request.OwnCores = confine == model.ConfineToCores; !launch.RunsOn(model.Format1) {
		request.Format = model.Format2
	}
	return err
}

func coreUse(launch *model.Launch) model.CoreUse {
	if launch.Binding == nil {
		return model.CoreUse{}
	}
	return model.CoreUse{Threads: launch.Binding.ThreadsPerCore, Tasks: launch.Binding.TasksPerCore}
}

// bindEachTask gives each task threads of its own, unless the launch says how they are bound.
func bindEachTask(launch *model.Launch) {
	launch.Binding = cmp.Or(launch.Binding, &model.Binding{CPU: "auto"})
}

// inherit gives a step what it takes from its job's launch.
func inherit(launch, job *model.Launch, r *api.StepStartRequest) (err error) {
	// A step on one chosen host is a helper, such as mpirun's daemon, and no world of ranks.
	if r.MPI == "" && r.Host == "" && r.Rank == nil {
		launch.MPI = job.MPI
	}
	switch {
	case !r.NoContainer:
		launch.Container, err = stepContainer(launch.Container, job.Container)
	case r.Container != nil:
		err = validate.Errorf("a step runs either in a container or in none; choose one")
	}
	return err
}

// checkStepHosts refuses a step if it may run on a host that cannot do what it asks for by name.
func checkStepHosts(view *state.State, run *model.Run, step *state.StartStep) error {
	feature := step.Launch.NewFeature()
	if feature == "" || run == nil {
		return nil
	}
	for i, name := range run.Allocation.Hosts() {
		chosen := cmp.Or(step.Host, name) == name && (step.Rank == nil || int(*step.Rank) == i) &&
			(step.Layout == nil || len(step.Layout.On) == 0 || slices.Contains(step.Layout.On, name))
		switch host := view.Host(name); {
		case !chosen || host == nil:
		case host.Format < model.Format2:
			return model.Errorf(model.Conflict, "%s runs a version of xce that cannot %s; ask for none, or upgrade it", name, feature)
		case step.Launch.Container != nil && !host.Containers:
			return model.Errorf(model.Conflict, "%s has no container runtime; give the job itself a container, and it goes only to hosts that have one", name)
		}
	}
	return nil
}
