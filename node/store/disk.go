package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"xce/fsm/model/units"
	"xce/node/wait"
)

const (
	// HungAfter is how long one write may take on a disk that is only slow. With
	// probeEvery and an election, it is within the 15 s that a failover may take.
	HungAfter = 7 * time.Second
	// SlowAfter is how long a write may take on a controller that is fit to take over the lead.
	SlowAfter = time.Second

	probeEvery = 2 * time.Second
	probeName  = "probe"
	probeRoom  = 256 << 10 // a disk with less is full
)

// lastError is the outcome of the latest try of something. Any goroutine may use it.
type lastError struct{ atomic.Pointer[error] }

func (e *lastError) set(err error) (was error) {
	if old := e.Swap(&err); old != nil {
		return *old
	}
	return nil
}

func (e *lastError) get() error {
	if err := e.Load(); err != nil {
		return *err
	}
	return nil
}

// Disk knows whether the log can be written, from its own writes and from probes beside it.
// Its owner must call Advance on Writes and Probes regularly.
type Disk struct {
	Writes, Probes     wait.Work
	writeErr, probeErr lastError
}

// write times a write of the log. As long as writes finish, a slow probe does not count as a hang.
func (d *Disk) write(do func() error) error {
	d.Writes.Begin()
	defer d.Writes.End()
	defer d.Probes.Reset()
	return do()
}

func (d *Disk) waited() time.Duration { return max(d.Writes.Age(), d.Probes.Age()) }

// Hangs reports whether a write or a probe has waited for HungAfter.
func (d *Disk) Hangs() bool { return d.waited() >= HungAfter }

// Blocked says why the log takes no entry now, or returns nil.
func (d *Disk) Blocked() error {
	if waited := d.waited(); waited >= HungAfter {
		return fmt.Errorf("the disk hangs, with no answer for %s", units.Duration(waited.Round(time.Second)))
	}
	return withoutPath(d.writeErr.get())
}

// Fault is Blocked, or else the probes' error: a full disk fails probes while the log still has room in its file.
func (d *Disk) Fault() error { return cmp.Or(d.Blocked(), withoutPath(d.probeErr.get())) }

// PassesProbes reports whether the disk is responsive and its probes succeed, even if the last write of the log failed.
func (d *Disk) PassesProbes() bool { return !d.Hangs() && d.probeErr.get() == nil }

// Ready reports whether the disk is neither slow nor faulty.
func (d *Disk) Ready() bool { return d.waited() < SlowAfter && d.Fault() == nil }

// withoutPath leaves out paths, since anyone may ask for a node's health.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// ProbeDisk writes a file beside the log until the node stops, to find a fault while
// nothing is logged. Two failures in a row count as a fault.
func (s *Store) ProbeDisk() {
	d, failed := &s.Log.Disk, false
	for wait.Sleep(s.ctx, probeEvery) {
		d.Probes.Begin()
		err := probe(filepath.Join(s.config.Dir, probeName))
		d.Probes.End()
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			continue // running out of descriptors does not affect the log, which is already open
		}
		if err == nil || failed {
			_ = d.probeErr.set(err)
		}
		failed = err != nil
	}
}

func probe(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	removed := os.Remove(path)
	room := syscall.Fallocate(int(file.Fd()), 0, 0, probeRoom)
	if errors.Is(room, errors.ErrUnsupported) || errors.Is(room, syscall.EINTR) {
		room = nil
	}
	_, err = file.WriteString(probeName)
	return cmp.Or(room, err, file.Sync(), file.Close(), removed)
}
