package describe

import (
	"xce/agent/api"
	"xce/fsm/model"
)

// addLaunch gives a launch's settings, under the names that a submit has for them.
func addLaunch(details *api.Details, launch *model.Launch) {
	details.Append, details.Umask, details.OwnTmpDir = launch.Append, new(launch.Umask), launch.OwnTmpDir
	details.TaskGPUs, details.Terminal = launch.TaskGPUs, launch.Terminal
	details.Input, details.EachInput = launch.Input.String(), launch.EachInput
	details.MPI = launch.MPI.Word()
	if b := launch.Binding; b != nil {
		details.CPUBind = b.Confine.Word()
		if b.CPU != "" || b.Mem != "" || b.ThreadsPerCore > 0 || b.TasksPerCore > 0 || b.Verbose {
			details.Binding = &api.Binding{
				CPU: b.CPU, CPUList: b.CPUList, Mem: b.Mem, MemList: b.MemList, MemPrefer: b.MemPrefer,
				ThreadsPerCore: b.ThreadsPerCore, TasksPerCore: b.TasksPerCore, Verbose: b.Verbose,
			}
		}
	}
	if c := launch.Container; c != nil {
		details.Container = &api.Container{
			Image: c.Image, WorkDir: c.WorkDir, Name: c.Name, ImageEnv: c.ImageEnv, KeepEnv: c.KeepEnv,
			NoHome: c.NoHome, Writable: c.Writable, RemapRoot: c.RemapRoot, Entrypoint: c.Entrypoint,
		}
		for _, mount := range c.Mounts {
			details.Container.Mounts = append(details.Container.Mounts, api.Mount(mount))
		}
	}
}

func warning(w *model.Warning) *api.Warning {
	if w == nil {
		return nil
	}
	signal, aim := model.DetachAim(w.Signal)
	return &api.Warning{Signal: signal, Before: api.SecondsOf(w.Before), Aim: aim}
}
