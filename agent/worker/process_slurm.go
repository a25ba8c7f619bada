package worker

import (
	"maps"
	"slices"
	"strings"

	"xce/fsm/model"
)

// derive fills in a task's variables. Under Slurm's commands, Slurm's have its forms of lists and an element's own id.
func derive(entries []string, facts *model.Facts, setting *model.Placement) map[string]string {
	values, _ := facts.Derive(entries) // the server has vetted them
	if values["SLURM_JOB_ID"] != "" && setting.ElementID != 0 {
		values["SLURM_JOB_ID"], values["SLURM_JOBID"] = setting.ElementID.String(), setting.ElementID.String()
	}
	if len(setting.Hosts) > 1 && (values["SLURM_JOBID"] != "" || values["SLURM_STEPID"] != "") {
		hosts, tasks := stepHosts(setting)
		short := *facts
		short.Hosts, short.StepHosts = model.CompressHosts(setting.Hosts), model.CompressHosts(hosts)
		short.HostTasks, short.HostSlots = model.CompressCounts(setting.HostTasks), model.CompressCounts(setting.HostSlots)
		short.StepHostTasks = model.CompressCounts(tasks)
		slurms, _ := short.Derive(slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
			return !strings.HasPrefix(entry, "SLURM_") || !strings.Contains(entry, "host")
		}))
		maps.Copy(values, slurms)
	}
	return values
}
