package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/scratch"
	"xce/fsm/model"
)

func TestUlimits(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	limited := func(text string, limits ...model.Ulimit) Process {
		p := h.shell(text)
		p.Ulimits = limits
		return p
	}
	equal(t, h.succeed(limited("ulimit -s; ulimit -n; ulimit -v; ulimit -t",
		model.Ulimit{Name: "stack", Soft: 1 << 20}, model.Ulimit{Name: "nofile", Soft: 20},
		model.Ulimit{Name: "as", Soft: 64 << 20}, model.Ulimit{Name: "cpu", Soft: 5})), "1024\n20\n65536\n5\n")

	hard := strings.TrimSpace(h.succeed(h.shell("ulimit -Hn"))) // which is never unlimited
	equal(t, h.succeed(limited("ulimit -n", model.Ulimit{Name: "nofile", Soft: model.Unlimited})), hard+"\n")
	equal(t, h.succeed(limited("ulimit -n", model.Ulimit{Name: "nofile", Soft: model.Unlimited, Named: true})),
		fmt.Sprintf("xce: the limit nofile is %s and not unlimited, since this host allows no more\n%[1]s\n", hard))

	// No limit is the host's fault, or stays with it.
	for _, name := range []string{"as", "cpu", "data", "fsize", "nofile", "nproc", "stack"} {
		if status := h.await(h.start(limited("true", model.Ulimit{Name: name})), model.Ended); status.Outcome == model.HostFault {
			t.Errorf("%s=0: %+v", name, status)
		}
	}
	equal(t, h.succeed(h.shell("ulimit -v")), "unlimited\n")
}

// withTmpDir describes a task that first prints its TMPDIR.
func (h *host) withTmpDir(text string, env ...string) Process {
	p := h.shell(`echo "$TMPDIR"; ` + text)
	p.PrivateTmpDir, p.Env = true, append(p.Env, env...)
	return p
}

func (h *host) tmpDirOf(p Process) string {
	h.Helper()
	h.awaitOutput(p, "\n")
	dir, _, _ := strings.Cut(h.output(p), "\n")
	return dir
}

func (h *host) awaitRemoval(path string) {
	h.Helper()
	h.eventually(path+" is gone", func() bool { _, err := os.Lstat(path); return errors.Is(err, fs.ErrNotExist) })
}

func TestWhichTmpDirATaskGets(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	other := h.start(h.withTmpDir(`mkdir "$TMPDIR/sub"; stat -c %a "$TMPDIR"; sleep 600`))
	h.awaitOutput(other, "\n700\n")
	others := h.tmpDirOf(other)
	equal(t, filepath.Dir(others), h.scratch)

	for inherited, stands := range map[string]bool{h.work: true, "": false, "/no/dir": false, "/bin/sh": false, others: false, others + "/sub": false} {
		got := h.tmpDirOf(h.start(h.withTmpDir("", "TMPDIR="+inherited)))
		if private := filepath.Dir(got) == h.scratch && got != others; stands && got != inherited || !stands && !private {
			t.Errorf("with %q it is %q", inherited, got)
		}
	}
	for _, inherited := range []string{others, others + "/sub"} {
		step := h.withTmpDir("", "TMPDIR="+inherited)
		step.ID, step.ID.Step = other.ID, uint32(len(inherited))
		equal(t, h.succeed(step), inherited+"\n")
	}
}

func TestTmpDirIsRemovedWhateverItHolds(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	check(t, os.WriteFile(h.path("kept"), nil, 0o644))
	for _, text := range []string{
		`ln -s "$PWD" "$TMPDIR/link"; mkdir -p "$TMPDIR/a/b"; touch "$TMPDIR/a/b/c"; chmod 500 "$TMPDIR/a/b"; chmod 0 "$TMPDIR/a" "$TMPDIR"`,
		`cd "$TMPDIR"; mkdir -p "$(seq -s/ 300)"`,
		`rmdir "$TMPDIR"; ln -s "$PWD" "$TMPDIR"`,
	} {
		p := h.withTmpDir(text)
		h.succeed(p)
		h.awaitRemoval(h.tmpDirOf(p))
	}
	check(t, unix.Access(h.path("kept"), unix.F_OK))

	p := h.start(h.withTmpDir(`touch "$TMPDIR/file"; echo ready; sleep 600`))
	h.awaitOutput(p, "ready")
	check(t, unix.Kill(h.pid, unix.SIGKILL))
	h.awaitDeath(h.pid)
	h.conn.Close()
	h.connect()
	h.awaitRemoval(h.tmpDirOf(p))
}

func TestAHeldRunKeepsItsTmpDirBetweenTasks(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	first, second := h.withTmpDir(`echo staged >"$TMPDIR/file"`), h.withTmpDir(`cat "$TMPDIR/file"`)
	second.ID, second.ID.Step = first.ID, 1
	h.send(Commands{Holdings: &[]model.Holding{{Run: first.ID.Run}}})
	dir := strings.TrimSpace(h.succeed(first))
	h.conn.Close()
	h.connect()
	equal(t, h.succeed(second), dir+"\nstaged\n")
	h.send(Commands{Holdings: &[]model.Holding{}})
	h.awaitRemoval(dir)
}

func TestAHostWithoutScratchSpaceSaysSoAndRecovers(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	check(t, os.WriteFile(h.path("scratch"), nil, 0o644))
	h.send(Commands{Settings: &protocol.Settings{ScratchDir: h.path("scratch"), Slots: 1}})
	h.expect(h.start(h.withTmpDir("")), model.HostFault, model.NoCode)
	contains(t, h.fault, "TMPDIR in "+h.path("scratch"), "not a directory")

	script := h.command()
	script.Script = "echo ran; exit\n" + strings.Repeat("#\n", scratch.LargeScript)
	equal(t, h.succeed(script), "ran\n")

	check(t, os.Remove(h.path("scratch")))
	h.until("the fault is over", func() bool { return h.fault == "" })
	equal(t, filepath.Dir(h.tmpDirOf(h.start(h.withTmpDir("")))), h.path("scratch"))
}

// children returns the supervisor's.
func (h *host) children() (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", h.pid))
	for _, list := range lists {
		some, _ := procfs.PIDs(list)
		pids = append(pids, some...)
	}
	return pids
}

func TestSpawnersComeAndGo(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	equal(t, len(h.children()), 0)
	running := h.start(h.shell("echo $$; exec sleep 600"))
	task := h.pids(running, 1)[0]
	for _, sig := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP} {
		for _, pid := range h.children() {
			if pid != task {
				_ = unix.Kill(pid, sig) // it may have been idle for long enough
			}
		}
		equal(t, h.succeed(h.shell("echo ran")), "ran\n")
	}
	h.eventually("only the task is left", func() bool { return len(h.children()) == 1 })
	equal(t, alive(task), true)
}
