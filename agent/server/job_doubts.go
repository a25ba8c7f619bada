package server

import (
	"fmt"
	"slices"

	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/state"
)

// doubtsAbout names those of a job's options that do nothing, or less than they seem to.
func doubtsAbout(view *state.State, job *model.Job) (warnings []string) {
	request := job.Request
	if job.Frontend != "" { // Slurm's commands say what Slurm's do
		return nil
	}
	unknown := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return view.Host(name) != nil })
	}
	doubt := func(option string, names []string) {
		if len(names) > 0 {
			_, refused := view.FindHost(names[0])
			warnings = append(warnings, fmt.Sprintf("%s: %v", option, refused))
		}
		if len(names) > 1 {
			warnings[len(warnings)-1] += fmt.Sprintf("; %d of the names are unknown", len(names))
		}
	}
	doubt("--avoid", unknown(request.Avoid))
	if names := unknown(request.On); len(names) < len(request.On) { // or the job cannot start, which is said already
		doubt("--on", names)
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
