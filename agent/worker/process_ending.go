package worker

import (
	"cmp"
	"strings"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// slurm names a task of srun's, or sbatch's script, as Slurm would. For any other it returns nil.
func (w *Identity) slurm(id model.TaskID, setting *model.Placement, launch *model.Launch) *protocol.Slurm {
	env := launch.Env.String()
	if !strings.Contains(env, "SLURM_PROCID:=") {
		return nil
	}
	s := &protocol.Slurm{Job: id.Run.Ref.Job, Step: max(id.Step, 1) - 1, Batch: !launch.FromSrun()}
	if s.Batch && (id.Step > 0 || launch.Attach || !strings.Contains(env, "SLURM_JOBID:=")) {
		return nil
	}
	if setting.ArrayIndex >= 0 {
		s.Job = cmp.Or(setting.ElementID, s.Job*model.LongIDBase+model.JobID(setting.ArrayIndex))
	}
	if host, _ := standing(id, setting); host == 0 {
		s.Host = w.Name
	}
	return s
}
