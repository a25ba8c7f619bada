package launch

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/attach"
)

// localCommand is what salloc runs on this machine.
type localCommand struct {
	*command
	process atomic.Pointer[os.Process] // nil until it has started
	hungUp  atomic.Bool
}

func (c *command) interactive() bool {
	file, ok := c.Stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// revocationSignal returns the signal that the command gets if the allocation is revoked, or 0.
func (c *command) revocationSignal() syscall.Signal {
	return read(&c.options, "kill-command", func(text string) (syscall.Signal, error) {
		switch {
		case text != "":
			number, err := parse.Signal(text)
			return syscall.Signal(number), err
		case c.interactive():
			return syscall.SIGHUP, nil
		}
		return syscall.SIGTERM, nil
	})
}

// react releases the allocation on a signal, except for a terminal's Ctrl-C and Ctrl-\, which are meant for the command.
func (l *localCommand) react(received os.Signal) attach.Reaction {
	switch process := l.process.Load(); {
	case process == nil:
	case received == syscall.SIGHUP:
		l.hungUp.Store(true)
	case received == syscall.SIGTERM:
		_ = process.Signal(received) // it may have ended
	case l.interactive():
		return 0
	}
	return attach.Kill
}

// start runs the command, or a shell, and sends its status. As in Slurm, the status does not tell which signal ended the command.
func (l *localCommand) start(program api.Command) <-chan exitStatus {
	args := program.Args
	if len(args) == 0 {
		args = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	}
	// attach.Session ignores these signals, and a child would inherit that. Catching them gives the child the default action.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGTTIN)
	os.Setenv("PATH", pathIn(program.Env, os.Getenv("PATH"))) // exec.Command searches this PATH, and must find xce's srun
	child, exited := exec.Command(args[0], args[1:]...), make(chan exitStatus, 1)
	child.Dir, child.Env, child.Stdin, child.Stdout, child.Stderr = program.Dir, program.Env, l.Stdin, l.Stdout, l.Stderr
	if err := child.Start(); err != nil {
		l.Notef("error: Unable to exec command %q: %v", args[0], cmp.Or(errors.Unwrap(err), err))
		exited <- exitFailed
		return exited
	}
	l.process.Store(child.Process)
	go func() {
		if _ = child.Wait(); child.ProcessState.ExitCode() < 0 {
			exited <- exitFailed
		} else {
			exited <- exitStatus(child.ProcessState.ExitCode())
		}
	}()
	return exited
}

// afterRevocation sends the signal of --kill-command, if any, and waits for the command unless salloc has received SIGHUP.
func (l *localCommand) afterRevocation(exited <-chan exitStatus) exitStatus {
	if process, killSignal := l.process.Load(), l.revocationSignal(); process != nil && killSignal != 0 {
		_ = process.Signal(killSignal) // it may have ended
	}
	if l.hungUp.Load() {
		return exitFailed
	}
	return <-exited
}
