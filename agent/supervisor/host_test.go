package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/client"
	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/isolate"
	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/socket"
	"xce/agent/supervisor/stream"
	"xce/fsm/model"
)

type (
	Hello         = protocol.Hello
	Commands      = protocol.Commands
	Process       = protocol.Process
	ControlUpdate = protocol.ControlUpdate
	User          = protocol.User
)

const testTimeout = 30 * time.Second

// TestMain lets the test binary stand in for "xce supervisor DIR".
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "supervisor" {
		os.Exit(m.Run())
	}
	dir := os.Args[2]
	var setup setup
	if data, err := os.ReadFile(dir + ".setup"); err == nil && json.Unmarshal(data, &setup) == nil {
		setup.apply()
	}
	if err := Serve(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		unix.Exit(1)
	}
	unix.Exit(0) // os.Exit would wait for a second under the race detector
}

// setup makes a supervisor differ from the usual.
type setup struct {
	Mounts         string // a mount table to use instead of the host's
	UID            int
	ReaderTimeout  time.Duration
	OutputTimeout  time.Duration
	HandlerTimeout time.Duration
	Inheritance    bool // it starts with an open descriptor, an ignored signal and an oom_score_adj
}

// withoutCgroups behaves the same for root and for anyone else.
var withoutCgroups = setup{Mounts: os.DevNull}

func (s setup) apply() {
	if s.Mounts != "" {
		isolate.MountTable = s.Mounts
	}
	if s.ReaderTimeout != 0 {
		stream.ReaderTimeout = s.ReaderTimeout
	}
	if s.OutputTimeout != 0 {
		stream.OutputTimeout = s.OutputTimeout
	}
	if s.HandlerTimeout != 0 {
		core.HandlerTimeout = s.HandlerTimeout
	}
	if s.Inheritance {
		signal.Ignore(unix.SIGTSTP, unix.SIGQUIT)
		_, _ = unix.Open(os.DevNull, unix.O_RDONLY, 0)
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	}
	if s.UID != 0 {
		// After that it is as if the user had started it.
		if err := errors.Join(unix.Setgid(s.UID), unix.Setuid(s.UID), unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)); err != nil {
			panic(err)
		}
	}
}

// host plays the agent.
type host struct {
	testing.TB
	dir, work string // the supervisor's, and the tasks'
	scratch   string
	user      User
	setup     setup

	conn     *client.Conn
	hello    Hello
	pid      int // the supervisor's
	statuses map[model.TaskID]model.Status
	fault    string
	jobs     model.JobID
}

func newHost(t testing.TB, setup setup) *host {
	base, err := os.MkdirTemp("", "supervisor-test-")
	check(t, err)
	h := &host{
		TB: t, dir: filepath.Join(base, strings.Repeat("long", 40)), work: filepath.Join(base, "work"), scratch: filepath.Join(base, "scratch"),
		setup: setup, user: User{UID: uint32(os.Getuid()), GID: uint32(os.Getgid())},
	}
	data, err := json.Marshal(setup)
	check(t, errors.Join(err, os.WriteFile(h.dir+".setup", data, 0o644), os.Chmod(base, 0o755),
		os.Mkdir(h.dir, 0o700), os.Mkdir(h.work, 0o700), os.Chmod(h.work, 0o777),
		os.Mkdir(h.scratch, 0o700), os.Chmod(h.scratch, 0o777|os.ModeSticky)))
	if setup.UID != 0 {
		h.user = User{UID: uint32(setup.UID), GID: uint32(setup.UID)}
		check(t, os.Chown(h.dir, setup.UID, setup.UID))
	}
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(h.dir, socket.LogFile)); t.Failed() || strings.Contains(string(log), "DATA RACE") {
			t.Errorf("the supervisor's log:\n%s", log)
		}
		if h.conn != nil {
			h.conn.Close()
		}
		// Without its directory, a supervisor kills its tasks and exits.
		h.eventually("the directory can be removed", func() bool { return os.RemoveAll(base) == nil })
		h.awaitDeath(h.pid)
	})
	h.connect()
	return h
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h *host) connect() {
	h.Helper()
	conn, hello, err := client.Connect(h.dir)
	check(h, err)
	h.conn, h.hello, h.statuses = conn, hello, map[model.TaskID]model.Status{}
	for _, status := range hello.Tasks {
		h.statuses[status.ID] = status
	}
	h.pid = conn.PID
	h.send(Commands{Settings: &protocol.Settings{ScratchDir: h.scratch, Slots: 4}})
}

// command describes a new task, whose output goes to a file of its own.
func (h *host) command(args ...string) Process {
	h.jobs++
	output := h.path("out" + h.jobs.String())
	return Process{
		ID:   model.TaskID{Run: model.RunID{Ref: model.Ref{Job: h.jobs}, Serial: 1}},
		User: h.user, Args: args, Env: []string{"PATH=/usr/bin:/bin"}, Dir: h.work, Umask: 0o022,
		Output: output, Error: output, Slots: 1,
	}
}

func (h *host) shell(text string) Process { return h.command("sh", "-c", text) }

func (h *host) path(name string) string { return filepath.Join(h.work, name) }

func (h *host) send(commands Commands) {
	h.Helper()
	check(h, h.conn.Send(commands))
}

func (h *host) start(p Process) Process {
	h.Helper()
	h.send(Commands{Start: []Process{p}})
	return p
}

func (h *host) steer(p Process, control model.Control) {
	h.Helper()
	h.send(Commands{Control: []ControlUpdate{{ID: p.ID, Control: control}}})
}

// until takes the supervisor's updates until something holds.
func (h *host) until(what string, holds func() bool) {
	h.Helper()
	conn := h.conn
	defer time.AfterFunc(testTimeout, func() { conn.Close() }).Stop()
	for !holds() {
		update, err := h.conn.Receive()
		if err != nil {
			h.Fatalf("waiting until %s: %v", what, err)
		}
		for _, status := range update.Tasks {
			if last := h.statuses[status.ID]; status.Phase < last.Phase || last.Phase == model.Ended {
				h.Errorf("%+v follows %+v", status, last)
			}
			h.statuses[status.ID] = status
		}
		h.fault = update.Fault
	}
}

func (h *host) await(p Process, phase model.Phase) model.Status {
	h.Helper()
	h.until(fmt.Sprintf("%.200q is in phase %d", p.Args, phase), func() bool { return h.statuses[p.ID].Phase >= phase })
	return h.statuses[p.ID]
}

func (h *host) expect(p Process, outcome model.Outcome, code int32) model.Status {
	h.Helper()
	status := h.await(p, model.Ended)
	if status.Outcome != outcome || status.Code != code {
		h.Fatalf("%q ended as %+v, want outcome %d and code %d; its output: %q", p.Args, status, outcome, code, h.output(p))
	}
	return status
}

// succeed runs a task to its end, and returns its output.
func (h *host) succeed(p Process) string {
	h.Helper()
	h.expect(h.start(p), model.Exited, 0)
	return h.output(p)
}

// pass lets at least that much time go by in the supervisor, after all earlier commands.
func (h *host) pass(d time.Duration) {
	h.Helper()
	h.succeed(h.command("sleep", fmt.Sprint(d.Seconds())))
}

func (h *host) output(p Process) string {
	if info, err := os.Stat(p.Output); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(p.Output)
	return string(data)
}

func (h *host) eventually(what string, holds func() bool) {
	h.Helper()
	for began := time.Now(); !holds(); time.Sleep(clock.Backoff(began)) {
		if time.Since(began) > testTimeout {
			h.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (h *host) awaitOutput(p Process, want string) {
	h.Helper()
	h.eventually("the output has "+want, func() bool { return strings.Contains(h.output(p), want) })
}

// pids waits until a task has printed that many.
func (h *host) pids(p Process, n int) (pids []int) {
	h.Helper()
	h.eventually("the task has printed its pids", func() bool {
		pids, _ = procfs.PIDs(p.Output)
		return len(pids) >= n
	})
	return pids
}

func alive(pid int) bool {
	_, err := os.Stat("/proc/" + strconv.Itoa(pid))
	return !errors.Is(err, fs.ErrNotExist) && !procfs.IsZombie(pid)
}

func (h *host) awaitDeath(pid int) {
	h.Helper()
	h.eventually(fmt.Sprintf("process %d has ended", pid), func() bool { return !alive(pid) })
}

func (h *host) expectDead(pids []int) {
	h.Helper()
	if i := slices.IndexFunc(pids, alive); i >= 0 {
		h.Fatalf("process %d, number %d of %d, still lives", pids[i], i, len(pids))
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q lacks %q", text, part)
		}
	}
}
