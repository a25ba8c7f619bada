package slurm

import (
	"strings"
	"testing"
)

func TestCausesAreSpeltAsSlurms(t *testing.T) {
	t.Parallel()
	s := newSite(t, "4", "w1")
	for name, test := range map[string]struct{ line, want string }{
		"partition":  {`sbatch -p nope --wrap true`, "Batch job submission failed: Invalid partition name specified: "},
		"dependency": {`sbatch -d afterok:9999 --wrap true`, "Batch job submission failed: Job dependency problem: "},
		"bad id":     {`sbatch -d afterok:x --wrap true`, "Batch job submission failed: Job dependency problem: "},
		"too large":  {`sbatch -c 999 --wrap true`, "Batch job submission failed: Requested node configuration is not available: "},
		"command":    {`srun /none; echo status $?.`, "status 2."},
		"directory":  {`srun -D '/cannot run here' true; echo status $?.`, "status 127."},
		"cancelled":  {`id=$(sbatch --parsable -H --wrap true); scancel $id; sacct -nXP -j $id -o State`, "CANCELLED by "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if result := s.within(t).shell(test.line); !strings.Contains(result.Stdout+result.Stderr, test.want) {
				t.Errorf("%s: want %q, got %v", test.line, test.want, result)
			}
		})
	}
}
