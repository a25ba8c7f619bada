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

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/procfs"
)

// stallAfter is how often a spawner that has not answered is looked at, and so
// also how long a cancellation may take.
const stallAfter = 25 * time.Millisecond

var errSpawnerGone = errors.New("the spawner is gone")

// attempt is one spawner's work on a request.
type attempt struct {
	pool    *Pool
	request *request
	stuck   func(on string)

	conn       *conn
	fresh      bool // the spawner was started for it
	hasSlot    bool
	stallEnded <-chan struct{}

	steps               uint32 // the spawner's, when last looked at
	began, lastProgress time.Time

	reply reply
	child *Child
}

func (t *attempt) run(ctx context.Context) (err error) {
	select {
	case t.pool.slots <- struct{}{}:
		t.hasSlot = true
		defer t.releaseSlot()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.conn, err = t.pool.take(t); err != nil {
		return err
	}
	page := t.conn.page
	page.pid, page.failed = 0, failedCall{}
	page.state.Store(pending)
	if t.request.Launch != nil {
		t.child = t.pool.reaper.expect(&page.pid)
	}

	err = t.exchange(ctx)
	answered := err == nil
	if t.child != nil && !t.pool.reaper.stopExpecting(t.child) {
		t.child = nil
	}
	switch failed := page.failed; {
	case answered && t.reply.Retry != nil:
		err = t.reply.Retry
	case answered && t.reply.Failure != nil:
		err = t.reply.Failure
	case !answered && t.child != nil && failed.nth != 0:
		err = jobFault(syscall.Errno(failed.errno), "cannot start a process")
	case t.child != nil:
		err, t.child.peakFloor = nil, page.peak.Load() // whatever became of the spawner
	case errors.Is(err, errSpawnerGone) && t.fresh && page.thread.Load() == 0:
		err = fmt.Errorf("a spawner ended as it started (errno %d); see the supervisor's log", t.conn.process.failed.errno)
	}
	if answered {
		t.pool.put(t.conn)
	} else {
		go t.pool.discard(t.conn)
	}
	if t.releaseSlot(); err != nil && t.child != nil {
		t.child.wait() // it is in the task's cgroups until then
		t.child = nil
	}
	return err
}

func (t *attempt) releaseSlot() {
	if t.hasSlot {
		t.hasSlot = false
		<-t.pool.slots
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
	t.steps, t.began = c.page.steps.Load(), time.Now()
	t.lastProgress = t.began
	_ = c.socket.SetDeadline(t.lastProgress.Add(stallAfter)) // fails only once it is closed
	var in []byte
	for whole := false; !whole; {
		var n int
		var err error
		if len(out) > 0 {
			if n, err = c.send(out, fds); err == nil {
				out, fds = out[n:], nil
			}
		} else if n, err = c.socket.Read(c.buffer); err == nil {
			in = append(in, c.buffer[:n]...)
			whole, err = unframe(in, &t.reply)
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

// checkProgress returns an error if the spawner is to be given up.
func (t *attempt) checkProgress(ctx context.Context) error {
	page, now := t.conn.page, time.Now()
	if ctx.Err() != nil && page.state.CompareAndSwap(pending, cancelled) {
		t.conn.process.kill() // before the caller is told, so that it empties no file after that
		return ctx.Err()
	}
	// One that makes slow steps for long, as along a PATH on a slow server, has stalled too.
	steps := page.steps.Load()
	moved := steps != t.steps && now.Sub(t.began) < core.StuckAfter
	if t.steps = steps; moved || t.running() {
		t.lastProgress = now
	} else {
		at := t.pool.stall(t.conn)
		t.releaseSlot()
		// It has not begun this request: it is closing the last one's file, or its user has stopped it.
		notBegun := at.Verb == closing || at.Verb == idle && !t.fresh && t.request.Empty == ""
		if notBegun && page.state.CompareAndSwap(pending, cancelled) {
			return errSpawnerGone
		}
		if now.Sub(t.lastProgress) >= core.StuckAfter {
			t.stuck(at.String())
			if ctx.Err() != nil && t.child != nil { // it hangs in its exec, or its spawner was stopped
				t.child.Signal(unix.SIGKILL)
				t.conn.process.kill()
			}
		}
	}
	_ = t.conn.socket.SetDeadline(now.Add(min(stallAfter+now.Sub(t.lastProgress)/8, 8*stallAfter)))
	return nil
}

// running tells a spawner, or its child, that is only short of a processor from one that is blocked.
func (t *attempt) running() bool {
	page := t.conn.page
	for _, pid := range [...]int32{page.thread.Load(), atomic.LoadInt32(&t.conn.process.pid), atomic.LoadInt32(&page.pid)} {
		if pid != 0 && procfs.Of(int(pid), "status", "State:") == "R" {
			return true
		}
	}
	return false
}
