package supervisor

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// reaper collects every child of the process, orphans of tasks included, on one
// goroutine. While its lock is held no child is collected, so none's pid is reused.
type reaper struct {
	mu       sync.Mutex
	children map[int]*child
	// forking holds, for each fork in progress, the exits of unknown children
	// since it began: its own child may be gone before it learns the pid.
	forking map[*child]map[int]exit
	marks   map[int]mark // of the orphans that have been looked at
}

// child is a task's first process.
type child struct {
	pid    int
	exited chan exit
}

type exit struct {
	code int32
	used model.Consumption
}

func newReaper() (*reaper, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	r := &reaper{children: map[int]*child{}, forking: map[*child]map[int]exit{}, marks: map[int]mark{}}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			r.collect()
		}
	}()
	return r, nil
}

func (r *reaper) fork(program string, args []string, attr *syscall.ProcAttr) (*child, error) {
	c := &child{exited: make(chan exit, 1)}
	early := map[int]exit{}
	r.mu.Lock()
	r.forking[c] = early
	r.mu.Unlock()

	pid, err := syscall.ForkExec(program, args, attr)

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.forking, c)
	if err != nil {
		return nil, err
	}
	c.pid = pid
	if e, gone := early[pid]; gone {
		c.exited <- e
	} else {
		r.children[pid] = c
	}
	return c, nil
}

// collect reaps the children that have died.
func (r *reaper) collect() {
	for r.collectOne() {
	}
}

func (r *reaper) collectOne() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var status unix.WaitStatus
	var usage unix.Rusage
	pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, &usage)
	if pid <= 0 {
		return false
	}
	if status.Stopped() { // it has asked to be traced, and lives on
		return true
	}
	e := exit{int32(status.ExitStatus()), model.Consumption{
		PeakMem: usage.Maxrss << 10,
		CPU:     time.Duration(usage.Utime.Nano() + usage.Stime.Nano()),
	}}
	if status.Signaled() {
		e.code = 128 + int32(status.Signal())
	}
	delete(r.marks, pid)
	if c := r.children[pid]; c != nil {
		delete(r.children, pid)
		c.exited <- e
		return true
	}
	for _, early := range r.forking {
		early[pid] = e
	}
	return true
}

// signalGroup signals the process group that c leads, unless c has been reaped
// and the number may be a stranger's. It reports whether it did.
func (r *reaper) signalGroup(c *child, sig unix.Signal) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.children[c.pid] == c && unix.Kill(-c.pid, sig) == nil
}

// signal is signalGroup for c alone.
func (r *reaper) signal(c *child, sig unix.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.children[c.pid] == c {
		_ = unix.Kill(c.pid, sig) // it is at least a zombie
	}
}
