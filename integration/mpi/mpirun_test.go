//go:build full

package mpi

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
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

// Open MPI writes its daemons' commands for the user's shell, and warns if there is none.
// This user has no entry in /etc/passwd, so SHELL names it.
func TestRanksStartWhateverTheUsersShell(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "2", "w1", "w2")
	s.forEachLibrary(func(s *site, l library) {
		program := filepath.Join(s.bin, l.name)
		user := s.WithUser(4242).WithEnv("HWLOC_COMPONENTS=-gl", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_coll=^han")
		mpirun, _ := exec.LookPath(l.mpirun)
		for _, c := range [][2]string{{"", "--each-task"}, {"/bin/tcsh", "--each-task"}, {"/bin/tcsh", mpirun}} {
			result := user.WithEnv("SHELL="+c[0]).Run("job", "run", "--tasks", "4", c[1], program)
			if result.Status != 0 || strings.Count(result.Stdout, "/4 met 4") != 4 || strings.Contains(result.Stderr, "shell") {
				s.t.Errorf("%s under the shell %q: %v", c[1], c[0], result)
			}
		}
	})
}
