// Package reap collects the exits of all of a process's children, and signals a child without racing against the reuse of its pid.
package reap

import (
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/clone"
	"xce/fsm/model"
)

// Reaper reaps every child of this process, including tasks' orphans, on one goroutine. While its lock is held no child
// is reaped, so no child's pid can be reused.
type Reaper struct {
	mu       sync.Mutex
	children map[int]*Child
	// expected holds the children that are being created, each with the address at which the kernel stores its pid. A
	// child may exit before its spawner has reported it.
	expected map[*Child]*int32
	onOrphan func(pid int)
}

// Child is a child process that the Reaper was told to expect.
type Child struct {
	PID       int
	PeakFloor int64 // copied to Exit.PeakFloor; set it before calling OnExit
	reaper    *Reaper
	exit      *Exit
	onExit    func(Exit)
}

// Exit is how a child ended.
type Exit struct {
	Code int32 // its status, or 128 plus the signal
	// WaitStatus is encoded as by wait(2). Unlike Code, it distinguishes a signal from an exit status above 128.
	WaitStatus int32
	Used       model.Consumption
	// PeakFloor is the peak RSS of the spawner, whose memory the child shared until its exec. A Used.PeakMem up to that
	// value says nothing about the child.
	PeakFloor int64
}

// NewReaper makes this process a subreaper, and starts reaping all of its children.
func NewReaper() (*Reaper, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	r := &Reaper{children: map[int]*Child{}, expected: map[*Child]*int32{}, onOrphan: func(int) {}}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, unix.SIGCHLD)
	go func() {
		for range deaths {
			r.Collect()
		}
	}()
	return r, nil
}

// OnOrphan has notify called, with the lock held, whenever a process that is not a Child is reaped.
func (r *Reaper) OnOrphan(notify func(pid int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onOrphan = notify
}

// WhilePaused calls do while reaping is paused. The function find returns the Child that has a pid, or nil.
func (r *Reaper) WhilePaused(do func(find func(pid int) *Child)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do(r.find)
}

// Expect registers a child that is about to be created. The kernel will store its pid in *pid.
func (r *Reaper) Expect(pid *int32) *Child {
	c := &Child{reaper: r}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected[c] = pid
	return c
}

// StopExpecting undoes Expect, and reports whether the child was created.
func (r *Reaper) StopExpecting(c *Child) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.register(c)
	delete(r.expected, c)
	return c.PID != 0
}

// register adds an expected child to r.children, if the kernel has stored its pid by now.
func (r *Reaper) register(c *Child) {
	if where := r.expected[c]; where != nil && c.PID == 0 {
		if c.PID = int(atomic.LoadInt32(where)); c.PID != 0 {
			r.children[c.PID] = c
		}
	}
}

func (r *Reaper) find(pid int) *Child {
	if r.children[pid] == nil {
		for c := range r.expected {
			r.register(c)
		}
	}
	return r.children[pid]
}

// Collect reaps the children that have died.
func (r *Reaper) Collect() {
	for r.collectOne() {
	}
}

// collectOne reaps one child, and reports whether there may be more.
func (r *Reaper) collectOne() bool {
	r.mu.Lock()
	var status unix.WaitStatus
	var usage unix.Rusage
	pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, &usage)
	if pid <= 0 || status.Stopped() { // wait4 reports a stop only for a child that called PTRACE_TRACEME; it is still alive
		r.mu.Unlock()
		return pid > 0
	}
	exit := Exit{Code: int32(status.ExitStatus()), Used: model.Consumption{
		PeakMem: usage.Maxrss << 10,
		CPU:     time.Duration(usage.Utime.Nano() + usage.Stime.Nano()),
	}}
	if exit.WaitStatus = exit.Code << 8; status.Signaled() {
		exit.Code, exit.WaitStatus = 128+int32(status.Signal()), int32(status.Signal())
	}
	var notify func(Exit)
	if c := r.find(pid); c != nil {
		delete(r.children, pid)
		c.exit, notify = &exit, c.onExit
	} else {
		r.onOrphan(pid)
	}
	r.mu.Unlock()
	if notify != nil {
		notify(exit)
	}
	return true
}

// OnExit has notify called once the child has exited, which may be at once. notify must not block.
func (c *Child) OnExit(notify func(Exit)) {
	c.reaper.mu.Lock()
	exit, wrapped := c.exit, func(exit Exit) { exit.PeakFloor = c.PeakFloor; notify(exit) }
	c.onExit = wrapped
	c.reaper.mu.Unlock()
	if exit != nil {
		wrapped(*exit)
	}
}

// Wait blocks until the child has exited.
func (c *Child) Wait() {
	exited := make(chan struct{})
	c.OnExit(func(Exit) { close(exited) })
	<-exited
}

// Signal signals the child, unless it has been reaped and its pid may have been reused.
func (c *Child) Signal(sig unix.Signal) { c.signal(+1, sig) }

// SignalGroup is Signal for the process group that the child leads. It reports whether the signal was sent.
func (c *Child) SignalGroup(sig unix.Signal) bool { return c.signal(-1, sig) }

func (c *Child) signal(sign int, sig unix.Signal) bool {
	c.reaper.mu.Lock()
	defer c.reaper.mu.Unlock()
	c.reaper.register(c)
	return c.PID != 0 && c.exit == nil && unix.Kill(sign*c.PID, sig) == nil
}

// CanStartIn tests whether CLONE_INTO_CGROUP works for a v2 cgroup. It needs Linux 5.7, and some sandboxes forbid it.
func (r *Reaper) CanStartIn(cgroup string) bool {
	fd, err := unix.Open(cgroup, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var setup clone.Setup
	setup.Add("exit", unix.SYS_EXIT_GROUP, 0)
	pid := new(int32)
	child := r.Expect(pid)
	err = setup.Start(unix.CLONE_VFORK, fd, pid, new(clone.FailedCall))
	if r.StopExpecting(child) {
		child.Wait()
	}
	return err == nil
}
