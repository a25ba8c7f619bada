package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

// untilReleased keeps a job running until its desk's release.
const untilReleased = "until [ -e released ]; do sleep 0.1; done"

// desk is where a test's user sits: a client, in a folder of its own.
type desk struct {
	rig.Client
	t   *testing.T
	dir string
}

func newDesk(t *testing.T, c *rig.Cluster, n *rig.Node) desk {
	t.Helper()
	d := desk{t: t}
	var err error
	d.dir, err = os.MkdirTemp(c.Work, "desk-")
	d.check(err)
	d.check(os.Chmod(d.dir, 0o777))
	return d.at(n)
}

// at returns the same desk, with another node to take its commands.
func (d desk) at(n *rig.Node) desk {
	d.Client = n.For(d.t).WithDir(d.dir)
	return d
}

// atDesks runs parallel subtests on one cluster.
func atDesks(t *testing.T, c *rig.Cluster, n *rig.Node) func(name string, test func(desk)) {
	return func(name string, test func(desk)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newDesk(t, c, n))
		})
	}
}

func (d desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d desk) sh(command string, options ...string) string {
	d.t.Helper()
	return d.Submit(slices.Concat(options, []string{"sh", "-c", command})...)
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) write(name, text string) {
	d.t.Helper()
	d.check(os.WriteFile(d.path(name), []byte(text), 0o644))
}

func (d desk) release() { d.write("released", "") }

// read returns a file's text, or "" if there is no such file yet.
func (d desk) read(name string) string {
	text, _ := os.ReadFile(d.path(name))
	return string(text)
}

func (d desk) awaitLines(name string, count int) {
	d.t.Helper()
	rig.Eventually(d.t, strconv.Itoa(count)+" lines in "+name, func() bool { return strings.Count(d.read(name), "\n") >= count })
}

func (d desk) want(what string, got, want any) {
	d.t.Helper()
	if got != want {
		d.t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (d desk) wantFile(name, want string) {
	d.t.Helper()
	d.want(name, d.read(name), want)
}

// wantEachStartedOnce checks that the file "starts" holds the numbers from 1 to count, in any order.
func (d desk) wantEachStartedOnce(count int) {
	const name = "starts"
	d.t.Helper()
	var want []string
	for i := range count {
		want = append(want, strconv.Itoa(i+1))
	}
	slices.Sort(want)
	d.want(name, strings.Join(slices.Sorted(strings.FieldsSeq(d.read(name))), " "), strings.Join(want, " "))
}

func (d desk) wantDone(ids ...string) {
	d.t.Helper()
	for _, id := range ids {
		if job := d.AwaitEnd(id); job.State != model.Done {
			d.t.Fatalf("job %s ended as %s: %s", id, job.Reason, job.Detail)
		}
	}
}

func (d desk) wantExit(id, reason string) api.Job {
	d.t.Helper()
	job := d.AwaitEnd(id)
	if job.State != model.Exit || job.Reason != reason {
		d.t.Fatalf("job %s is %s (%s %s), want EXIT (%s)", id, job.State, job.Reason, job.Detail, reason)
	}
	return job
}

// wantOneLine checks that a command is refused with one line, and prints no result.
func (d desk) wantOneLine(status int, text string, args ...string) {
	d.t.Helper()
	result := d.Run(args...)
	if result.Status != status || !strings.Contains(result.Stderr, text) || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		d.t.Errorf("xce %q: want exit status %d and one line with %q, got %v", args, status, text, result)
	}
}

func (d desk) awaitExpiry() {
	d.t.Helper()
	rig.Eventually(d.t, "the records to expire", func() bool { return len(d.Jobs("--all")) == 0 })
}

// foreground is a command that runs while the test goes on.
type foreground struct{ *exec.Cmd }

// start runs a command with its standard output in a file.
func (d desk) start(output string, args ...string) foreground {
	d.t.Helper()
	file, err := os.Create(d.path(output))
	d.check(err)
	defer file.Close()
	cmd := d.Command(args...)
	cmd.Stdout = file
	d.check(cmd.Start())
	d.t.Cleanup(func() { _ = cmd.Process.Kill() }) // if the test failed first
	return foreground{cmd}
}

func (f foreground) wait() (status int) {
	defer time.AfterFunc(rig.Patience, func() { _ = f.Process.Kill() }).Stop()
	_ = f.Wait() // the status tells
	return f.ProcessState.ExitCode()
}
