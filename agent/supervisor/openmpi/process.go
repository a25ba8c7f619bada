package openmpi

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// process is a helper's child. Its status is set once done is closed.
type process struct {
	done      chan struct{}
	status    int // the exit status, or 128 plus the signal
	signalled bool
}

func start(program string, args []string, attributes *os.ProcAttr) (*process, error) {
	child, err := os.StartProcess(program, args, attributes)
	if err != nil {
		return nil, err
	}
	p := &process{done: make(chan struct{}), status: 1}
	go func() {
		defer close(p.done)
		if state, err := child.Wait(); err == nil {
			status := state.Sys().(syscall.WaitStatus)
			if p.status, p.signalled = status.ExitStatus(), status.Signaled(); p.signalled {
				p.status = 128 + int(status.Signal())
			}
		}
	}()
	return p, nil
}

// startBlockingSignals starts a process with taskSignals blocked. Ignoring them would not do, since the process sets
// its own handlers.
func startBlockingSignals(args []string, attributes *os.ProcAttr) (*process, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Kill it when the helper dies: with SIGTERM blocked, it would outlast the grace period. The parent-death
	// signal follows this thread, which is the main thread, since this runs inside init.
	if attributes.Sys == nil {
		attributes.Sys = &unix.SysProcAttr{}
	}
	attributes.Sys.Pdeathsig = unix.SIGKILL
	var blocked, before unix.Sigset_t
	for _, sig := range taskSignals() {
		blocked.Val[0] |= 1 << (sig.(unix.Signal) - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before) // fails only for bad arguments
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	return start(args[0], args, attributes)
}

// taskSignals are those that users and terminals send to a task, and that its command may handle.
func taskSignals() []os.Signal {
	signals := []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTERM,
		unix.SIGCONT, unix.SIGTSTP, unix.SIGXCPU, unix.SIGPWR}
	const firstRealTime = 35
	for number := unix.Signal(firstRealTime); number <= model.MaxSignal; number++ {
		signals = append(signals, number)
	}
	return signals
}

// ignoreTaskSignals catches taskSignals and discards them. Unlike SIG_IGN, a handler is not inherited by a child.
func ignoreTaskSignals() { signal.Notify(make(chan os.Signal, 1), taskSignals()...) }

// ended returns a channel that is closed at the process's end, or never for a nil process.
func (p *process) ended() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.done
}

func (p *process) endsWithin(timeout time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(timeout):
		return false
	}
}
