package supervisor

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/client"
	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/socket"
	"xce/agent/supervisor/spool"
	"xce/fsm/model"
)

func TestTasksOutliveTheAgent(t *testing.T) {
	t.Parallel()
	h := newHost(t, setup{})
	exiting, staying := h.start(h.shell("echo $$; "+untilTold+"exit 7")), h.start(h.command("sleep", "600"))
	pid := h.pids(exiting, 1)[0]
	h.await(staying, model.Running)
	first, boot := h.pid, h.hello.Boot
	h.conn.Close()
	check(t, errors.Join(unix.Kill(first, unix.SIGHUP), unix.Kill(first, unix.SIGINT)))
	h.tell()
	h.awaitDeath(pid)

	h.connect()
	equal(t, h.pid, first)
	h.expect(exiting, model.Exited, 7)
	h.send(Commands{Forget: []model.TaskID{exiting.ID, staying.ID}}) // too early for the second
	h.steer(staying, model.Control{Kill: true})
	status := h.expect(staying, model.Exited, 137)

	h.conn.Close()
	h.awaitDeath(first)
	h.connect()
	equal(t, h.hello.Boot, boot)
	equal(t, len(h.hello.Tasks), 1)
	status.WaitStatus = 0 // the spool does not keep it
	equal(t, h.hello.Tasks[0], status)
}

func TestNewAgentReplacesTheOld(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	old := h.conn
	defer old.Close()
	h.connect()
	p := h.command("true")
	_ = old.Send(Commands{Start: []Process{p}})
	if _, err := old.Receive(); err == nil {
		t.Error("the old agent is still served")
	}
	h.pass(0)
	equal(t, h.statuses[p.ID].Phase, 0)
}

func TestConnectWhileTheSupervisorExits(t *testing.T) {
	t.Parallel()
	h := newHost(t, setup{})
	boot := h.hello.Boot
	for i := range 20 {
		h.conn.Close()
		time.Sleep(time.Duration(i) * 20 * time.Microsecond)
		h.connect()
		equal(t, h.hello.Boot, boot)
		equal(t, len(h.hello.Tasks), i)
		h.succeed(h.command("true"))
	}
}

func TestDeletedDirectory(t *testing.T) {
	t.Parallel()
	h := newHost(t, setup{})
	pids := h.pids(h.start(h.shell(scatter+"wait")), 4)
	check(t, os.RemoveAll(h.dir))
	p := h.start(h.shell("echo ran"))
	contains(t, h.expect(p, model.HostFault, model.NoCode).Detail, "spool", "no such file")
	equal(t, h.output(p), "")
	h.conn.Close()
	h.awaitDeath(h.pid)
	h.expectDead(pids)
}

func TestDeletedFilesAreMadeAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	check(t, errors.Join(os.Remove(filepath.Join(h.dir, socket.File)), os.Remove(filepath.Join(h.dir, spool.File))))
	p := h.start(h.command("sleep", "600"))
	h.await(p, model.Running)
	h.conn.Close()
	h.connect()
	equal(t, h.statuses[p.ID].Phase, model.Running)
	for _, name := range []string{socket.File, spool.File, socket.LogFile} {
		info, err := os.Stat(filepath.Join(h.dir, name))
		check(t, err)
		equal(t, info.Mode().Perm()&0o077, 0)
	}

	check(t, unix.Kill(h.pid, unix.SIGTERM))
	h.awaitDeath(h.pid)
	h.conn.Close()
	h.connect()
	contains(t, h.expect(p, model.Lost, 137).Detail, "terminated")
}

func TestUnknownVersionsAreRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, spool.File), []byte("xce spool 99\n"), 0o600))
	_, _, err := client.Connect(dir)
	if err == nil {
		t.Fatal("the spool was accepted")
	}
	contains(t, err.Error(), `unknown format "xce spool 99"`)

	h, err := socket.OpenDir(dir)
	check(t, err)
	defer h.Close()
	listener, err := h.Listen()
	check(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = bufio.NewReader(conn).ReadString('\n')
			_, _ = io.WriteString(conn, "xce supervisor 99\n")
		}
	}()
	if _, _, err = client.Connect(dir); err == nil {
		t.Fatal("the protocol was accepted")
	}
	contains(t, err.Error(), `"xce supervisor 99"`)
}

func TestManyTasksNeedFewThreads(t *testing.T) {
	t.Parallel()
	h := newHost(t, setup{})
	var tasks []Process
	var kills []ControlUpdate
	for range 400 {
		p := h.command("sleep", "600")
		tasks, kills = append(tasks, p), append(kills, ControlUpdate{ID: p.ID, Control: model.Control{Kill: true, Grace: time.Hour}})
	}
	h.send(Commands{Start: tasks})
	for _, p := range tasks {
		h.await(p, model.Running)
	}
	h.send(Commands{Control: kills})
	for _, p := range tasks {
		h.expect(p, model.Exited, 143)
	}
	if threads, err := strconv.Atoi(procfs.ProcessField(h.pid, "status", "Threads:")); err != nil || threads > len(tasks)/2 {
		t.Errorf("%d threads, %v", threads, err)
	}
}

func TestUnenforcedIsReported(t *testing.T) {
	t.Parallel()
	contains(t, strings.Join(newHost(t, withoutCgroups).hello.Unenforced, ", "), "memory limits", "CPU shares", "freezing")
}
