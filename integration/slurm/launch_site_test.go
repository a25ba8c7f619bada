package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"xce/integration/rig"
)

// site is a cluster with Slurm's commands installed, as one test sees it.
type site struct {
	*rig.Node
	t        *testing.T
	bin, dir string
}

// newSite starts a controller, and a worker with so many slots for each name.
func newSite(t *testing.T, slots string, workers ...string) *site {
	return newSiteWith(t, []string{"--slots", slots}, workers...)
}

func newSiteWith(t *testing.T, flags []string, workers ...string) *site {
	cluster := rig.New(t)
	s := &site{Node: cluster.Controller("c1"), t: t, bin: filepath.Join(cluster.Dir, "slurm"), dir: cluster.Work}
	for _, name := range workers {
		cluster.Worker(name, append([]string{"--mem", "16G"}, flags...)...)
	}
	s.Apply("queues: [{name: batch, default: true}]\nresources: {matlab: 4}\n")
	s.Must("slurm", "install", s.bin)
	return s
}

// within returns the site for a subtest, which gets a folder of its own.
func (s *site) within(t *testing.T) *site {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		t.Fatal(err)
	}
	return &site{Node: s.For(t), t: t, bin: s.bin, dir: dir}
}

// shell runs a line of bash that has the functions of testdata/launch.sh, and xce as $XCE.
func (s *site) shell(line string) rig.Result {
	s.t.Helper()
	shared, err := os.ReadFile("testdata/launch.sh")
	if err != nil {
		s.t.Fatal(err)
	}
	xce := s.WithEnv("PATH="+s.bin+":"+os.Getenv("PATH"), "XCE="+rig.Binary(s.t), "SHELL=/bin/sh", "HOME="+s.dir, "LC_ALL=C").Command()
	var stdout, stderr strings.Builder
	cmd := exec.Command("bash", "-c", string(shared)+line)
	cmd.Dir, cmd.Env, cmd.SysProcAttr, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.dir, xce.Env, xce.SysProcAttr, &stdout, &stderr, rig.Patience
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer time.AfterFunc(2*rig.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the status tells
	return rig.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// output runs a line that has to succeed, and returns what it printed, trimmed.
func (s *site) output(line string) string {
	s.t.Helper()
	result := s.shell(line)
	if result.Status != 0 {
		s.t.Fatalf("%s\n%v", line, result)
	}
	return strings.TrimSpace(result.Stdout)
}

func (s *site) awaitText(file, text string) {
	s.t.Helper()
	rig.Eventually(s.t, text+" in "+file, func() bool {
		data, _ := os.ReadFile(filepath.Join(s.dir, file))
		return strings.Contains(string(data), text)
	})
}
