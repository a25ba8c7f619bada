package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

// farm is a controller and its workers, whose jobs talk to the test through files.
type farm struct {
	*rig.Node // the controller
	cluster   *rig.Cluster
	t         *testing.T
	workers   []*rig.Node
}

func newFarm(t *testing.T, workers int, flags ...string) *farm {
	t.Parallel()
	f := &farm{cluster: rig.New(t), t: t}
	f.Node = f.cluster.Controller("c1")
	for range workers {
		f.addWorker(flags...)
	}
	return f
}

func (f *farm) addWorker(flags ...string) *rig.Node {
	worker := f.cluster.Worker(fmt.Sprint("w", len(f.workers)+1), flags...)
	f.workers = append(f.workers, worker)
	return worker
}

// sh submits a shell command.
func (f *farm) sh(command string, options ...string) string {
	f.t.Helper()
	return f.Submit(append(options, "sh", "-c", command)...)
}

// loseWithin shortens worker_timeout until the function returned is called. A
// short one all along would lose healthy workers on a busy machine.
func (f *farm) loseWithin(timeout string) (relax func()) {
	f.Apply("settings: {worker_timeout: " + timeout + "}")
	return func() { f.Apply("settings: {worker_timeout: 5m}") }
}

func (f *farm) path(name string) string { return filepath.Join(f.cluster.Work, name) }

// gate makes "flock -s gate true" wait until the function returned is called.
func (f *farm) gate() (open func()) {
	file, err := os.Create(f.path("gate"))
	f.check(err)
	f.t.Cleanup(func() { file.Close() })
	f.check(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return func() { f.check(syscall.Flock(int(file.Fd()), syscall.LOCK_UN)) }
}

// words returns what jobs have written to a file, sorted.
func (f *farm) words(name string) []string {
	text, err := os.ReadFile(f.path(name))
	if !os.IsNotExist(err) {
		f.check(err)
	}
	return slices.Sorted(strings.FieldsSeq(string(text)))
}

func (f *farm) awaitWords(name string, count int) {
	f.t.Helper()
	rig.Eventually(f.t, fmt.Sprintf("%d words in %s", count, name), func() bool { return len(f.words(name)) >= count })
}

func (f *farm) wantWords(name, want string) {
	f.t.Helper()
	if got := strings.Join(f.words(name), " "); got != want {
		f.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// living counts the processes that still exist, of those whose ids are in a file.
func (f *farm) living(name string) (count int) {
	for _, word := range f.words(name) {
		pid, err := strconv.Atoi(word)
		if f.check(err); rig.Alive(pid) {
			count++
		}
	}
	return count
}

func (f *farm) wantLiving(name string, want int) {
	f.t.Helper()
	if got := f.living(name); got != want {
		f.t.Errorf("%d of the processes in %s live, want %d", got, name, want)
	}
}

func (f *farm) awaitGone(name string) {
	f.t.Helper()
	rig.Eventually(f.t, "the processes in "+name+" to end", func() bool { return f.living(name) == 0 })
}

// wantEnd waits for a job to end for a reason, or as DONE if that is empty.
func (f *farm) wantEnd(id string, reason model.Reason) api.Job {
	f.t.Helper()
	job := f.AwaitEnd(id)
	if job.Reason != string(reason) {
		f.t.Fatalf("job %s is %s %q (%s), want the reason %q", id, job.State, job.Reason, job.Detail, reason)
	}
	return job
}

func (f *farm) wantFailure(id string, code int32) api.Job {
	f.t.Helper()
	job := f.wantEnd(id, model.Failed)
	if job.ExitCode == nil || *job.ExitCode != code {
		f.t.Errorf("job %s did not exit with %d:\n%s", id, code, f.Must("job", "show", id))
	}
	return job
}

func (f *farm) wantSlotsUsed(worker string, want int64) {
	f.t.Helper()
	if shown := f.ShowWorker(worker); shown.Resources["slots"].Used != want {
		f.t.Errorf("want %d slots in use: %+v", want, shown)
	}
}

// killSupervisor gives a supervisor no chance to clear up.
func (f *farm) killSupervisor(worker *rig.Node) {
	f.t.Helper()
	pid := worker.SupervisorPID()
	if pid == 0 {
		f.t.Fatalf("%s has no supervisor", worker.Name)
	}
	f.check(syscall.Kill(pid, syscall.SIGKILL))
	rig.Eventually(f.t, "the supervisor to die", func() bool { return !rig.Alive(pid) })
}

func (f *farm) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Commands for jobs.
const (
	// idles notes its process in "pids".
	idles = `echo $$ >>pids; exec sleep 600`
	// leavesChildren notes three processes, one of them an orphan in a session of its own.
	leavesChildren = `sleep 600 & echo $! $$ >>pids; (setsid sh -c '` + idles + `' &); `
)
