package describe

import (
	"strings"

	"xce/fsm/model"
)

// memPerSlot goes by the variable that Slurm's commands leave in a job's environment for --mem-per-cpu.
func memPerSlot(job *model.Job, request *model.Request) bool {
	if request.PerTask.Get(model.Mem) == 0 || request.PerHost.Get(model.Mem) > 0 {
		return false
	}
	const entry = "\x00SLURM_MEM_PER_CPU="
	env := job.Launch.Env.String()
	return job.MemPerSlot || job.Frontend.Dialect() == model.Slurm && (strings.HasPrefix(env, entry[1:]) || strings.Contains(env, entry))
}

// awaits lists a job's open dependencies.
func (d *Jobs) awaits(job *model.Job) (open []string) {
	for _, dependency := range d.view.OpenDependencies(job) {
		text := dependency.String()
		if parent := d.view.Job(dependency.On.Job); parent != nil && parent.Array != nil && dependency.On.Indexes == nil {
			text += "_*"
		}
		open = append(open, text)
	}
	if job.Singleton && d.view.SingletonBlocker(job) != nil {
		open = append(open, "singleton")
	}
	return open
}
