package spawn

import (
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// Reaper collects every child of the process, orphans of tasks included, on one
// goroutine. While its lock is held no child is collected, so none's pid is reused.
type Reaper struct {
	mu       sync.Mutex
	children map[int]*Child
	// expected has the children that are being made, with where the kernel puts
	// each one's pid. A child may be gone before its spawner has reported it.
	expected map[*Child]*int32
	onOrphan func(pid int)
}

// Child is a process that was started through a Pool.
type Child struct {
	PID       int
	peakFloor int64
	reaper    *Reaper
	exit      *Exit
	onExit    func(Exit)
}

// Exit is how a child ended.
type Exit struct {
	Code int32 // its status, or 128 plus the signal
	// WaitStatus tells a signal from an exit status above 128, as in a model.Status.
	WaitStatus int32
	Used       model.Consumption
	// PeakFloor is the peak of its spawner, whose memory it had until its exec. Used.PeakMem says nothing up to that.
	PeakFloor int64
}

// NewReaper takes over all of the process's children, present and future.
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

// OnOrphan has notify called, with the lock held, whenever a process that is no Child is collected.
func (r *Reaper) OnOrphan(notify func(pid int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onOrphan = notify
}

// Hold calls do while no child is collected. With find, do can tell which Child has a pid, if any.
func (r *Reaper) Hold(do func(find func(pid int) *Child)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do(r.find)
}

func (r *Reaper) expect(pid *int32) *Child {
	c := &Child{reaper: r}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected[c] = pid
	return c
}

// stopExpecting ends the wait for a child to be made, and reports whether it was.
func (r *Reaper) stopExpecting(c *Child) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claim(c)
	delete(r.expected, c)
	return c.PID != 0
}

func (r *Reaper) claim(c *Child) {
	if where := r.expected[c]; where != nil && c.PID == 0 {
		if c.PID = int(atomic.LoadInt32(where)); c.PID != 0 {
			r.children[c.PID] = c
		}
	}
}

func (r *Reaper) find(pid int) *Child {
	if r.children[pid] == nil {
		for c := range r.expected {
			r.claim(c)
		}
	}
	return r.children[pid]
}

// Collect reaps the children that have died.
func (r *Reaper) Collect() {
	for r.collectOne() {
	}
}

func (r *Reaper) collectOne() bool {
	r.mu.Lock()
	var status unix.WaitStatus
	var usage unix.Rusage
	pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, &usage)
	if pid <= 0 || status.Stopped() { // a stopped one has asked to be traced, and lives on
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

// OnExit has notify called once the child has ended, which may be at once. It must not wait.
func (c *Child) OnExit(notify func(Exit)) {
	c.reaper.mu.Lock()
	exit, tell := c.exit, func(exit Exit) { exit.PeakFloor = c.peakFloor; notify(exit) }
	c.onExit = tell
	c.reaper.mu.Unlock()
	if exit != nil {
		tell(*exit)
	}
}

func (c *Child) wait() {
	exited := make(chan struct{})
	c.OnExit(func(Exit) { close(exited) })
	<-exited
}

// Signal signals the child, unless it has been collected and its pid may have been reused.
func (c *Child) Signal(sig unix.Signal) { c.signal(+1, sig) }

// SignalGroup is Signal for the process group that the child leads. It reports whether it did.
func (c *Child) SignalGroup(sig unix.Signal) bool { return c.signal(-1, sig) }

func (c *Child) signal(sign int, sig unix.Signal) bool {
	c.reaper.mu.Lock()
	defer c.reaper.mu.Unlock()
	c.reaper.claim(c)
	return c.PID != 0 && c.exit == nil && unix.Kill(sign*c.PID, sig) == nil
}
