package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/spawn"
	"xce/agent/supervisor/stream"
	"xce/fsm/model"
	"xce/node/fsutil"
)

// hookDrainTimeout bounds the wait for EOF on a hook's output, since a process that has escaped the task may hold the pipe open.
const hookDrainTimeout = time.Second

// openStdio gives a hook or an attached task its pipes or its terminal. Any other task has only files, which the spawner opens.
func (t *task) openStdio(context.Context) error {
	p, launch := t.process, &t.launch.Stdio
	launch.Append, launch.Input = p.Append, p.Input
	switch {
	case t.purpose != core.ForJob:
		return t.captureLastLine()
	case !p.Attach:
		output := cmp.Or(p.Output, os.DevNull)
		launch.Paths = [3]string{1: output, 2: cmp.Or(p.Error, output)}
		return nil
	}
	files := &stream.Files{}
	var err error
	switch {
	case p.Terminal != nil && p.ID.Rank == 0:
		err = t.openTerminal(files, *p.Terminal)
	case p.Input == "" && (p.ID.Rank == 0 || p.EachInput):
		err = t.openPipes(files, 0, 1, 2)
	default:
		err = t.openPipes(files, 1, 2)
	}
	if err == nil {
		err = t.openCopies(files)
	}
	t.onStart(func() { t.stream.Connect(files) })
	t.onRemove(func() { // registered after openCopies, so that the copier outlasts the output
		t.detail = cmp.Or(t.detail, t.stream.Drain())
		files.Close()
	})
	return err
}

// captureLastLine sends a hook's output to a pipe, and makes the output's last line the Detail of the task's status.
func (t *task) captureLastLine() error {
	var files stream.Files
	if err := t.openPipes(&files, 1); err != nil {
		return err
	}
	t.launch.Given[2] = t.launch.Given[1]
	var output tail
	var reading sync.WaitGroup
	t.onStart(func() { reading.Go(func() { _, _ = io.Copy(&output, files.Ends[1]) }) })
	t.onRemove(func() {
		_ = files.Ends[1].SetReadDeadline(time.Now().Add(hookDrainTimeout)) // a pollable pipe has deadlines
		reading.Wait()
		t.detail = output.lastLine()
		files.Close()
	})
	return nil
}

// openPipes makes a pipe for each of the given standard descriptors.
func (t *task) openPipes(files *stream.Files, descriptors ...int) error {
	for _, n := range descriptors {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			return fmt.Errorf("cannot make a pipe: %w", err)
		}
		if n == 0 {
			ends[0], ends[1] = ends[1], ends[0]
		}
		files.Ends[n], t.launch.Given[n] = pollable(ends[0], "pipe"), t.giveToTask(ends[1])
	}
	return nil
}

func pollable(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), name)
}

// giveToTask notes fd for closing after the launch, and chowns it to the task's user, so that the task can open /dev/stdout.
func (t *task) giveToTask(fd int) int {
	if os.Geteuid() == 0 {
		_ = unix.Fchown(fd, int(t.user().UID), -1) // if the uid is invalid, the spawner reports that
	}
	t.givenFDs = append(t.givenFDs, fd)
	return fd
}

func (t *task) openTerminal(files *stream.Files, size model.Window) error {
	master, slave, err := pty.Open()
	if err != nil { // not the host's fault: jobs can use up all terminals, and most jobs need none
		return &spawn.Failure{Detail: fmt.Sprintf("cannot make a terminal: %v", fsutil.Errno(err))}
	}
	defer master.Close()
	defer slave.Close()
	// pty.Open returns a blocking file, which has no deadlines. Duplicate it, to make a pollable file.
	masterFD, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a terminal: %w", err)
	}
	files.Ends[0], files.Terminal = pollable(masterFD, "terminal"), true
	files.Ends[1] = files.Ends[0]
	slaveFD, err := unix.FcntlInt(slave.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a terminal: %w", err)
	}
	t.launch.Given, t.launch.Terminal = [3]int{t.giveToTask(slaveFD), slaveFD, slaveFD}, true
	return cmp.Or(slave.Chmod(0o600), stream.Resize(files.Ends[0], size))
}
