package spawn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/clone"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/reap"
)

// stallCheckInterval is how often the pool checks a spawner that has not replied. It also bounds how long a cancellation takes.
const stallCheckInterval = 25 * time.Millisecond

var errSpawnerGone = errors.New("the spawner is gone")

// attempt is one spawner's work on a request.
type attempt struct {
	pool        *Pool
	request     *request
	reportStuck func(on string)

	conn       *conn
	newSpawner bool // the spawner was started for this attempt
	hasPermit  bool // it holds one of Pool.permits
	stallEnded <-chan struct{}

	accessCount         uint32 // page.accessCount at the last check
	began, lastProgress time.Time

	reply reply
	child *reap.Child
}

// run sends the request to a spawner and waits for the reply. For a launch that succeeds, it sets t.child.
func (t *attempt) run(ctx context.Context) (err error) {
	select {
	case t.pool.permits <- struct{}{}:
		t.hasPermit = true
		defer t.releasePermit()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.conn, err = t.pool.takeSpawner(t); err != nil {
		return err
	}
	page := t.conn.page
	page.pid, page.failed = 0, clone.FailedCall{}
	page.state.Store(pending)
	if t.request.Launch != nil {
		t.child = t.pool.reaper.Expect(&page.pid)
	}

	err = t.exchange(ctx)
	answered := err == nil
	if t.child != nil && !t.pool.reaper.StopExpecting(t.child) {
		t.child = nil
	}
	switch failed := page.failed; {
	case answered && t.reply.Retry != nil:
		err = t.reply.Retry
	case answered && t.reply.Failure != nil:
		err = t.reply.Failure
	case !answered && t.child != nil && failed.Nth != 0:
		err = jobFault(syscall.Errno(failed.Errno), "cannot start a process")
	case t.child != nil:
		err, t.child.PeakFloor = nil, page.peak.Load() // the task has started, even if the spawner then died
	case errors.Is(err, errSpawnerGone) && t.newSpawner && page.thread.Load() == 0:
		err = fmt.Errorf("a spawner ended as it started (errno %d); see the supervisor's log", t.conn.process.failed.Errno)
	}
	if answered {
		t.pool.putIdle(t.conn)
	} else {
		go t.pool.discard(t.conn)
	}
	if t.releasePermit(); err != nil && t.child != nil {
		t.child.Wait() // the child stays in the task's cgroups until it has exited
		t.child = nil
	}
	return err
}

func (t *attempt) releasePermit() {
	if t.hasPermit {
		t.hasPermit = false
		<-t.pool.permits
	}
}

// exchange sends the request and reads the reply, and meanwhile checks the spawner's progress.
func (t *attempt) exchange(ctx context.Context) error {
	c, out := t.conn, frame(t.request)
	var fds []int
	if launch := t.request.Launch; launch != nil {
		for _, fd := range launch.descriptors() {
			fds = append(fds, *fd)
		}
	}
	t.accessCount, t.began = c.page.accessCount.Load(), time.Now()
	t.lastProgress = t.began
	_ = c.socket.SetDeadline(t.lastProgress.Add(stallCheckInterval)) // fails only once it is closed
	var in []byte
	for complete := false; !complete; {
		var n int
		var err error
		if len(out) > 0 {
			if n, err = c.send(out, fds); err == nil {
				out, fds = out[n:], nil
			}
		} else if n, err = c.socket.Read(c.buffer); err == nil {
			in = append(in, c.buffer[:n]...)
			complete, err = unframe(in, &t.reply)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			if err := t.checkProgress(ctx); err != nil {
				return err
			}
		} else if err != nil {
			c.page.state.CompareAndSwap(pending, cancelled)
			return errSpawnerGone
		}
	}
	return nil
}

// checkProgress records a spawner that has stalled. It returns an error if the attempt is to be abandoned.
func (t *attempt) checkProgress(ctx context.Context) error {
	page, now := t.conn.page, time.Now()
	if ctx.Err() != nil && page.state.CompareAndSwap(pending, cancelled) {
		t.conn.process.kill() // kill it first, so that it truncates no file after the caller has been told
		return ctx.Err()
	}
	// After core.StuckAfter, even a spawner that still progresses (as along a PATH on a slow server) counts as stalled.
	accessCount := page.accessCount.Load()
	progressed := accessCount != t.accessCount && now.Sub(t.began) < core.StuckAfter
	if t.accessCount = accessCount; progressed || t.isRunnable() {
		t.lastProgress = now
	} else {
		at := t.pool.markStalled(t.conn)
		t.releasePermit()
		// If the spawner is closing the previous request's file, or its user has sent it SIGSTOP, it has not begun this
		// request, and another spawner can take it.
		notBegun := at.Verb == closing || at.Verb == idle && !t.newSpawner && t.request.Empty == ""
		if notBegun && page.state.CompareAndSwap(pending, cancelled) {
			return errSpawnerGone
		}
		if now.Sub(t.lastProgress) >= core.StuckAfter {
			t.reportStuck(at.String())
			if ctx.Err() != nil && t.child != nil { // the child hangs in exec, or its spawner was stopped
				t.child.Signal(unix.SIGKILL)
				t.conn.process.kill()
			}
		}
	}
	_ = t.conn.socket.SetDeadline(now.Add(min(stallCheckInterval+now.Sub(t.lastProgress)/8, 8*stallCheckInterval)))
	return nil
}

// isRunnable reports whether the spawner or its child is runnable: waiting for a CPU, and not blocked.
func (t *attempt) isRunnable() bool {
	page := t.conn.page
	for _, pid := range [...]int32{page.thread.Load(), atomic.LoadInt32(&t.conn.process.pid), atomic.LoadInt32(&page.pid)} {
		if pid != 0 && procfs.ProcessField(int(pid), "status", "State:") == "R" {
			return true
		}
	}
	return false
}
