//go:build full

package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// isolated runs a test again in a network namespace that has only loopback, since
// MPI's launchers listen on every address. It reports whether this is that run.
func isolated(t *testing.T) bool {
	const marker = "XCE_TEST_ISOLATED"
	if os.Getenv(marker) != "" {
		return true
	}
	cmd := exec.Command("unshare", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1", "XCE_TEST_BINARY="+rig.Binary(t))
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func TestMPIOverTwoWorkers(t *testing.T) {
	if !isolated(t) {
		return
	}
	source, err := filepath.Abs("testdata/ranks.c")
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, "2", "w1", "w2")
	// Neither is told of hosts or ranks. The options are for two workers that share one machine.
	for library, launcher := range map[string]string{
		"openmpi": "mpirun.openmpi --allow-run-as-root --bind-to none --mca btl self,tcp --mca pml ob1 --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca rtc ^hwloc",
		"mpich":   "env UCX_TLS=self,sm mpirun.mpich -iface lo",
	} {
		program := filepath.Join(s.dir, library)
		s.output(fmt.Sprintf("mpicc.%s -o %s %s", library, program, source))
		for how, submit := range map[string]string{
			"sbatch": `sbatch --parsable -n4 -o out --wrap "%s"`,
			"hosts":  `PATH=/usr/bin:/bin $XCE job submit --quiet --hosts 2 --slots 2 --output out %s`,
			"tasks":  `PATH=/usr/bin:/bin $XCE job submit --quiet --tasks 4 --output out %s`,
		} {
			line := "export HWLOC_COMPONENTS=-gl; " + submit
			t.Run(library+" "+how, func(t *testing.T) {
				s := s.within(t)
				job := s.AwaitEnd(s.output(fmt.Sprintf(line, launcher+" "+program)))
				got := s.output("cat out; cut -d' ' -f2 rank.? || true")
				if job.State != model.Done || !strings.HasSuffix(got, "4 ranks met\nw1\nw1\nw2\nw2") {
					t.Errorf("the job is %s, and wrote:\n%s", job.State, got)
				}
			})
			if how == "tasks" {
				continue
			}
			t.Run(library+" "+how+" killed", func(t *testing.T) {
				s := s.within(t)
				id := s.output(fmt.Sprintf(line, launcher+" "+program+" stay"))
				s.awaitText("out", "4 ranks met")
				s.Must("job", "kill", id)
				s.AwaitEnd(id)
				for word := range strings.FieldsSeq(s.output("cut -d' ' -f1 rank.[0-3]")) {
					if pid, _ := strconv.Atoi(word); pid == 0 || rig.Alive(pid) {
						t.Errorf("the rank with the process id %s outlived its job", word)
					}
				}
			})
		}
	}
}

func TestSnakemake(t *testing.T) {
	workflow, err := filepath.Abs("testdata/Snakefile")
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, "2", "w1")
	s.output("cp " + workflow + " .; USER=$(id -un) snakemake --slurm --jobs 2 --max-status-checks-per-second 1 --default-resources runtime=5 mem_mb=1000")
	if got := s.output("cat joined"); got != "left 0\nright 0" {
		t.Errorf("the workflow made %q", got)
	}
}
