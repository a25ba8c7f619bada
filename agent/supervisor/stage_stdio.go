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
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
	"xce/agent/supervisor/stream"
	"xce/fsm/model"
)

// stdio is the pipes or the terminal of a hook or of an attached task.
// They are the user's, so that the task can open /dev/stdout.
type stdio struct {
	stream.Files
	user   protocol.User
	given  []int // the task's ends, until the task has them
	copier bool  // it counts among the users of its run's copier

	hookOutput tail
	reading    sync.WaitGroup
}

// hookDrain is the wait for the end of a hook's output, which a process that has escaped may hold open.
const hookDrain = time.Second

func (t *task) openStdio(context.Context) error {
	p, launch := t.process, &t.launch.Stdio
	launch.Append, launch.Input = p.Append, p.Input
	if t.purpose == core.ForJob && !p.Attach {
		output := cmp.Or(p.Output, os.DevNull)
		launch.Paths = [3]string{1: output, 2: cmp.Or(p.Error, output)}
		return nil
	}
	s := &stdio{user: t.user()}
	t.files = s
	switch {
	case t.purpose != core.ForJob:
		err := s.openPipe(launch, 1)
		launch.Given[2] = launch.Given[1]
		return err
	case p.Terminal != nil && p.ID.Rank == 0:
		return cmp.Or(s.openTerminal(launch, *p.Terminal), t.openCopies())
	case p.Input == "" && (p.ID.Rank == 0 || p.EachInput):
		if err := s.openPipe(launch, 0); err != nil {
			return err
		}
	}
	return cmp.Or(s.openPipe(launch, 1), s.openPipe(launch, 2), t.openCopies())
}

func (s *stdio) openPipe(launch *spawn.Stdio, n int) error {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return fmt.Errorf("cannot make a pipe: %w", err)
	}
	if n == 0 {
		ends[0], ends[1] = ends[1], ends[0]
	}
	s.Ends[n], launch.Given[n] = pollable(ends[0], "pipe"), s.give(ends[1])
	return nil
}

func pollable(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true) // fails only for a bad descriptor
	return os.NewFile(uintptr(fd), name)
}

func (s *stdio) give(fd int) int {
	if os.Geteuid() == 0 {
		_ = unix.Fchown(fd, int(s.user.UID), -1) // if there can be no such user, the spawner says so
	}
	s.given = append(s.given, fd)
	return fd
}

func (s *stdio) openTerminal(launch *spawn.Stdio, size model.Window) error {
	master, slave, err := pty.Open()
	if err != nil { // jobs can use them all up, and most need none
		return &spawn.Failure{Detail: fmt.Sprintf("cannot make a terminal: %v", spawn.Cause(err))}
	}
	defer master.Close()
	defer slave.Close()
	// The master comes in blocking mode, without deadlines. Take a copy that has them.
	own, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a terminal: %w", err)
	}
	s.Ends[0], s.Terminal = pollable(own, "terminal"), true
	s.Ends[1] = s.Ends[0]
	theirs, err := unix.FcntlInt(slave.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot make a terminal: %w", err)
	}
	launch.Given, launch.Terminal = [3]int{s.give(theirs), theirs, theirs}, true
	return cmp.Or(slave.Chmod(0o600), stream.Resize(s.Ends[0], size))
}

// closeGiven follows a launch, whether or not that has succeeded.
func (s *stdio) closeGiven() {
	if s != nil {
		for _, fd := range s.given {
			unix.Close(fd)
		}
	}
}

// connectStdio starts moving the output of a task that now runs.
func (t *task) connectStdio() {
	switch s := t.files; {
	case t.stream != nil:
		t.stream.Connect(&s.Files)
	case s != nil:
		s.reading.Go(func() { _, _ = io.Copy(&s.hookOutput, s.Ends[1]) })
	}
}

func (t *task) closeStdio() {
	s := t.files
	if s == nil {
		return
	}
	if t.stream != nil {
		t.note = cmp.Or(t.note, t.stream.Drain())
	} else {
		_ = s.Ends[1].SetReadDeadline(time.Now().Add(hookDrain)) // fails if there is no pipe
		s.reading.Wait()
		t.note = s.hookOutput.lastLine()
	}
	s.Close()
	if s.copier {
		t.s.copiers.leave(t.id.Run)
	}
}
