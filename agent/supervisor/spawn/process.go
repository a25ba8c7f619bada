package spawn

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// process is a spawner or a copier, as its pool sees it.
type process struct {
	pid    int32
	child  *Child // nil in a pool that has no reaper
	setup  childSetup
	failed failedCall
}

// startProcess does not wait for the exec, which may hang too. Until then the child reads
// its setup from this process's memory, so the result must be kept until it has ended.
func (p *Pool) startProcess(args []string, socket, page int) (*process, error) {
	started := &process{}
	setup := &started.setup
	setup.giveFiles(socket, page)
	setup.add("leave the terminal's process group", unix.SYS_SETPGID, 0, 0)
	setup.dieWith(os.Getpid())
	setup.resetSignals()
	// This very file, even if an upgrade has replaced it.
	if _, err := setup.exec(Self, args, []string{"GOMAXPROCS=1", "GOGC=50"}); err != nil {
		return nil, err
	}
	if p.reaper == nil {
		return started, setup.start(0, -1, &started.pid, &started.failed)
	}
	started.child = p.reaper.expect(&started.pid)
	started.child.OnExit(func(Exit) { runtime.KeepAlive(started) })
	defer p.reaper.stopExpecting(started.child)
	return started, setup.start(0, -1, &started.pid, &started.failed)
}

func (p *process) kill() {
	if p.child != nil {
		p.child.Signal(unix.SIGKILL)
	} else {
		_ = unix.Kill(int(p.pid), unix.SIGKILL) // it is at least a zombie
	}
}

// reap follows the end of its socket.
func (p *process) reap() {
	for p.child == nil {
		if _, err := unix.Wait4(int(p.pid), nil, 0, nil); err != unix.EINTR {
			return
		}
	}
}
