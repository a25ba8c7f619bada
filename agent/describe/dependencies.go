package describe

import (
	"xce/fsm/model"
)

func (d *Jobs) unmetDependencies(job *model.Job) (unmet []string) {
	for _, dependency := range d.view.OpenDependencies(job) {
		text := dependency.String()
		if parent := d.view.Job(dependency.On.Job); parent != nil && parent.Array != nil && dependency.On.Indexes == nil {
			text += "_*"
		}
		unmet = append(unmet, text)
	}
	if job.Singleton && d.view.SingletonBlocker(job) != nil {
		unmet = append(unmet, "singleton")
	}
	return unmet
}
