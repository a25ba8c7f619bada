package core

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// derive expands a task's NAME:=TEXT variables. SLURM_* variables get Slurm's compressed lists, and an array element's own job id.
func derive(entries []string, facts *model.TemplateValues, placement *model.Placement) map[string]string {
	values, _ := facts.Derive(entries) // the server has validated the entries
	if values["SLURM_JOB_ID"] != "" && placement.ElementID != 0 {
		values["SLURM_JOB_ID"], values["SLURM_JOBID"] = placement.ElementID.String(), placement.ElementID.String()
	}
	if len(placement.Hosts) > 1 && (values["SLURM_JOBID"] != "" || values["SLURM_STEPID"] != "") {
		hosts, tasks := stepHosts(placement)
		compressed := *facts
		compressed.Hosts, compressed.StepHosts = model.CompressHosts(placement.Hosts), model.CompressHosts(hosts)
		compressed.HostTasks, compressed.HostSlots = model.CompressCounts(placement.HostTasks), model.CompressCounts(placement.HostSlots)
		compressed.StepHostTasks = model.CompressCounts(tasks)
		slurmValues, _ := compressed.Derive(slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
			return !strings.HasPrefix(entry, "SLURM_") || !strings.Contains(entry, "host")
		}))
		maps.Copy(values, slurmValues)
	}
	return values
}

// slurmIDs returns the ids that Slurm would give a task of srun or the script of sbatch. For any other task it returns nil.
func (c *Config) slurmIDs(id model.TaskID, placement *model.Placement, step *model.StepLaunch) *protocol.Slurm {
	batch := step.Frontend == model.Sbatch && id.Step == 0 && !step.Launch.Attach
	if !batch && step.Frontend != model.Srun {
		return nil
	}
	s := &protocol.Slurm{Job: id.Run.Ref.Job, Step: max(id.Step, 1) - 1, Batch: batch}
	if placement.ArrayIndex >= 0 {
		s.Job = cmp.Or(placement.ElementID, s.Job*model.LongIDBase+model.JobID(placement.ArrayIndex))
	}
	if host, _ := hostAndLocalRank(id, placement); host == 0 {
		s.Host = c.Name
	}
	return s
}
