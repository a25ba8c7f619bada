//go:build full

package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/integration/rig"
)

func TestMain(m *testing.M) { rig.MainInOwnNetwork(m) }

// library is an installation of MPI.
type library struct {
	name, compiler, mpirun string
	path                   string // has its launcher
}

func (l library) open() bool { return l.name != "mpich" }

func libraries() []library {
	five, _ := filepath.Abs("../../bin/openmpi5")
	return []library{
		{"mpich", "mpicc.mpich", "mpirun.mpich", "/usr/bin"},
		{"openmpi4", "mpicc.openmpi", "mpirun.openmpi", "/usr/bin"},
		{"openmpi5", fmt.Sprintf("gcc -I%[1]s/include -L%[1]s/lib -Wl,-rpath,%[1]s/lib,--no-as-needed -lmpi", five), five + "/bin/mpirun", five + "/bin"},
	}
}

// site is a cluster with Slurm's commands, and with testdata/ranks.c in PATH under the name of each library.
type site struct {
	*rig.Node
	t        testing.TB
	cluster  *rig.Cluster
	bin, dir string
}

func newSite(t testing.TB, controllers int, slots string, workers ...string) *site {
	c := rig.New(t)
	s := &site{Node: c.Controllers(controllers)[0], t: t, cluster: c, bin: filepath.Join(c.Dir, "bin"), dir: c.Work}
	for _, name := range workers {
		c.Worker(name, "--slots", slots, "--mem", "16G")
	}
	s.Must("slurm", "install", s.bin)
	for _, l := range libraries() {
		s.compile(l.compiler+" %s", "ranks.c", l.name)
	}
	return s
}

func (s *site) compile(command, source, name string) {
	source, _ = filepath.Abs("testdata/" + source)
	s.output(fmt.Sprintf(command, source) + " -o " + filepath.Join(s.bin, name))
}

// run has a subtest, which gets a folder of its own.
func (s *site) run(name string, test func(s *site)) {
	s.t.(*testing.T).Run(name, func(t *testing.T) {
		test(&site{Node: s.For(t), t: t, cluster: s.cluster, bin: s.bin, dir: t.TempDir()})
	})
}

func (s *site) forEachLibrary(test func(s *site, l library)) {
	for _, l := range libraries() {
		s.run(l.name, func(s *site) { test(s, l) })
	}
}

// shell runs a line of bash, in which xce is a command.
func (s *site) shell(line string) rig.Result {
	xce := s.WithEnv("PATH="+s.bin+":/usr/bin:/bin", "HOME="+s.dir, "LC_ALL=C", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"HWLOC_COMPONENTS=-gl", // which would look for displays
		"XCE="+rig.Binary(s.t)).Command()
	var stdout, stderr strings.Builder
	cmd := exec.Command("bash", "-c", `xce() { "$XCE" "$@"; }; `+line)
	cmd.Dir, cmd.Env, cmd.SysProcAttr, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.dir, xce.Env, xce.SysProcAttr, &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer time.AfterFunc(rig.Patience, func() { _ = cmd.Process.Signal(os.Interrupt) }).Stop()
	_ = cmd.Wait() // the status tells
	return rig.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// output runs a line that has to succeed, and returns the lines that it printed, sorted.
func (s *site) output(line string) string {
	s.t.Helper()
	result := s.shell(line)
	if result.Status != 0 {
		s.t.Fatalf("%s\n%v", line, result)
	}
	return sorted(result.Stdout)
}

func sorted(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), "\n")), "\n")
}

func (s *site) expect(line, want string) {
	s.t.Helper()
	if result := s.shell(line); result.Status != 0 || sorted(result.Stdout) != want {
		s.t.Fatalf("%s\ngave %v\nwant:\n%s", line, result, want)
	}
}

// fails runs a line that has to exit with a status, and to say something.
func (s *site) fails(line string, status int, says string) {
	s.t.Helper()
	if result := s.shell(line); result.Status != status || !strings.Contains(result.Stderr, says) || strings.Contains(result.Stdout, "/1 met") {
		s.t.Fatalf("%s\ngave %v\nwant status %d and %q", line, result, status, says)
	}
}

// awaitLines returns the lines of a file once there are so many.
func (s *site) awaitLines(name string, count int) (lines []string) {
	s.t.Helper()
	rig.Eventually(s.t, fmt.Sprint(count, " lines in ", name), func() bool {
		text, _ := os.ReadFile(filepath.Join(s.dir, name))
		lines = slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
			return strings.Contains(line, "Warning: setpgid") // Open MPI's launcher, when its child is the quicker
		})
		return len(lines) >= count
	})
	return lines
}
