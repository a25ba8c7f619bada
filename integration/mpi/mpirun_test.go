//go:build full

package mpi

import (
	"fmt"
	"testing"

	"xce/fsm/model"
)

func TestMPIRunNeedsNoHostsOrCount(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "4", "w1", "w2")
	s.forEachLibrary(func(s *site, l library) {
		// The variables are for two workers on one machine, which Open MPI tells apart only by its name.
		submit := func(how, args string) string {
			return "export OMPI_MCA_btl=self,tcp OMPI_MCA_coll=^han; " + fmt.Sprintf(how, l.mpirun+" "+l.name+args)
		}
		const (
			sbatch = `sbatch --parsable -N2 -n4 -o out --wrap "%s"`
			hosts  = "xce job submit --quiet --hosts 2 --slots 2 --output out %s"
		)
		const spread = "0/4 w1\n1/4 w1\n2/4 w2\n3/4 w2"
		for how, want := range map[string]string{
			sbatch: spread, hosts: spread,
			"xce job submit --quiet --tasks 4 --slots 2 --output out %s": spread,
			"xce job submit --quiet --hosts 1 --slots 4 --output out %s": "0/4 w1\n1/4 w1\n2/4 w1\n3/4 w1",
			"xce job submit --quiet --tasks 1 --slots 2 --output out %s": "0/1 w1",
			`sbatch --parsable -c2 -o out --wrap "%s"`:                   "0/1 w1",
		} {
			job := s.AwaitEnd(s.output(submit(how, "")))
			if got := s.output(`awk '/ met / { print $1, $NF }' out`); job.State != model.Done || got != want {
				s.t.Errorf("%s: the job is %s, and wrote:\n%s", how, job.State, s.output("cat out"))
			}
		}
		s.killAll(submit(sbatch, " stay"))
		s.killAll(submit(hosts, " stay"))
	})
}
