package describe

import (
	"fmt"
	"strings"

	"xce/fsm/model"
)

// stuck says where a run's task is stuck, or was stuck when the run ended. Otherwise it returns "".
func (d *Jobs) stuck(job *model.Job, run *model.Run) string {
	where := run.WasStuck
	if task := d.stuckTask(run); task != nil {
		where = fmt.Sprintf("on %s: %s", task.Host, task.Stuck)
	}
	if !d.viewerSeesPrivate(job) {
		where, _, _ = strings.Cut(where, ": ")
	}
	return where
}

func (d *Jobs) stuckTask(run *model.Run) *model.Task {
	if run.Stuck == 0 {
		return nil
	}
	for _, share := range run.Allocation.Shares {
		for task := range d.view.TasksOn(share.Host) {
			if task.ID.Run == run.ID && task.Stuck != "" {
				return task
			}
		}
	}
	return nil
}

// firstStuckRun returns the stuck live run with the lowest element among elems, or nil.
func (d *Jobs) firstStuckRun(job *model.Job, elems model.Elements) (first *model.Run) {
	if job.Running == 0 {
		return nil
	}
	if d.stuckRuns == nil {
		d.stuckRuns = map[model.JobID][]*model.Run{}
		for run := range d.view.LiveRuns() {
			if id := run.ID.Ref.Job; run.Stuck > 0 {
				d.stuckRuns[id] = append(d.stuckRuns[id], run)
			}
		}
	}
	for _, run := range d.stuckRuns[job.ID] {
		if elem := run.ID.Ref.Elem; elems.Has(elem) && (first == nil || elem < first.ID.Ref.Elem) {
			first = run
		}
	}
	return first
}

// stuckElementDetail names the first stuck element among elems, and says where it is stuck, or returns "".
func (d *Jobs) stuckElementDetail(job *model.Job, elems model.Elements) string {
	run := d.firstStuckRun(job, elems)
	if run == nil {
		return ""
	}
	return fmt.Sprintf("%s is stuck %s", job.DisplayID(run.ID.Ref.Elem), d.stuck(job, run))
}
