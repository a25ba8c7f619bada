package jobs

import (
	"fmt"
	"slices"

	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/state"
	"xce/sched"
)

// optionWarnings names those of a job's options that do nothing, or less than they seem to.
func optionWarnings(view *state.State, job *model.Job) (warnings []string) {
	request := job.Request
	if job.Frontend != "" { // Slurm's commands say what Slurm's do
		return nil
	}
	unknown := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return view.Host(name) != nil })
	}
	warn := func(option string, names []string) {
		if len(names) > 0 {
			_, refused := view.FindHost(names[0])
			warnings = append(warnings, fmt.Sprintf("%s: %v", option, refused))
		}
		if len(names) > 1 {
			warnings[len(warnings)-1] += fmt.Sprintf("; %d of the names are unknown", len(names))
		}
	}
	warn("--avoid", unknown(request.Avoid))
	if names := unknown(request.On); len(names) < len(request.On) { // or the job cannot start, which is said already
		warn("--on", names)
	}
	switch warning := job.Warning; {
	case warning == nil:
	case request.Limit == 0:
		warnings = append(warnings, "--warn does nothing while the job has no time limit; give it one with --time")
	case warning.Before >= request.Limit:
		warnings = append(warnings, fmt.Sprintf("--warn is for %s before a time limit of %s, so the signal comes as soon as the job starts",
			units.Duration(warning.Before), units.Duration(request.Limit)))
	}
	return warnings
}

// warningsFor says where a job will not do what its owner may expect.
func warningsFor(view *state.State, job *model.Job, prioritySet bool) (warnings []string) {
	if len(job.Waiting) > 0 {
		if why := sched.Impossible(view, job.Request); why != "" {
			warnings = append(warnings, fmt.Sprintf("job %d cannot start as the cluster is now, and will wait: %s", job.ID, why))
		}
	}
	if prioritySet && job.Request.Rank() < job.Request.Priority {
		warnings = append(warnings, "a priority above 0 orders only your own jobs; only an admin can put a job ahead of other users'")
	}
	return append(warnings, optionWarnings(view, job)...)
}
