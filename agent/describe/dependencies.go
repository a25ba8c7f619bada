package describe

import (
	"xce/fsm/model"
)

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
