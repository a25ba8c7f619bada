package core

import (
	"testing"

	"xce/fsm/model"
)

func TestOnlyTheFrontEndMakesATaskSlurms(t *testing.T) {
	launch := &model.Launch{Env: model.TextOf("SLURM_PROCID:=0\x00SLURM_JOBID:=1\x00SLURM_STEP_ID:=0")}
	for _, c := range []struct {
		frontend     model.Frontend
		step         uint32
		slurm, batch bool
	}{
		{"", 0, false, false}, {"", 1, false, false}, {model.Salloc, 0, false, false},
		{model.Sbatch, 0, true, true}, {model.Sbatch, 1, false, false}, {model.Srun, 0, true, false}, {model.Srun, 1, true, false},
	} {
		got := new(Config).slurmIDs(model.TaskID{Step: c.step}, &model.Placement{ArrayIndex: -1}, &model.StepLaunch{Frontend: c.frontend, Launch: launch})
		if (got != nil) != c.slurm || got != nil && got.Batch != c.batch {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
