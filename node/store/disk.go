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
	"xce/node/fsutil"
	"xce/node/wait"
)

const (
	// HungAfter is how long a write may take before the disk counts as hung. Together with probeEvery and an election,
	// it is within the 15 s that a failover may take.
	HungAfter = 7 * time.Second
	// SlowAfter is how long a write may take on a controller that is fit to become leader.
	SlowAfter = time.Second

	probeEvery = 2 * time.Second
	probeName  = "probe"
	probeBytes = 256 << 10 // a disk with less free space counts as full
)

// lastError is the result of the latest attempt at something. It is safe for concurrent use.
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

// Disk tracks whether the log can be written, from the log's own writes and from probes: test writes to a file beside
// it. Its owner must call Advance on Writes and Probes regularly.
type Disk struct {
	Writes, Probes     wait.Work
	writeErr, probeErr lastError
}

// write runs a write of the log, and tracks it in Writes. As long as writes finish, a slow probe does not count as a hang.
func (d *Disk) write(do func() error) error {
	d.Writes.Begin()
	defer d.Writes.End()
	defer d.Probes.Reset()
	return do()
}

func (d *Disk) waited() time.Duration { return max(d.Writes.Age(), d.Probes.Age()) }

// Hangs reports whether a write or a probe has waited for HungAfter.
func (d *Disk) Hangs() bool { return d.waited() >= HungAfter }

// Blocked returns why the log cannot be written now, or nil. The error omits the file's path, since any user may see it.
func (d *Disk) Blocked() error {
	if waited := d.waited(); waited >= HungAfter {
		return fmt.Errorf("the disk hangs, with no answer for %s", units.Duration(waited.Round(time.Second)))
	}
	return fsutil.Errno(d.writeErr.get())
}

// Fault returns Blocked's error, or else the probes' error. A full disk fails probes while the log still has free space
// inside its file.
func (d *Disk) Fault() error { return cmp.Or(d.Blocked(), fsutil.Errno(d.probeErr.get())) }

// PassesProbes reports whether the disk is responsive and its probes succeed, even if the last write of the log failed.
func (d *Disk) PassesProbes() bool { return !d.Hangs() && d.probeErr.get() == nil }

// Ready reports whether the disk is neither slow nor faulty.
func (d *Disk) Ready() bool { return d.waited() < SlowAfter && d.Fault() == nil }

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
	removeErr := os.Remove(path)
	allocErr := syscall.Fallocate(int(file.Fd()), 0, 0, probeBytes)
	if errors.Is(allocErr, errors.ErrUnsupported) || errors.Is(allocErr, syscall.EINTR) {
		allocErr = nil
	}
	_, err = file.WriteString(probeName)
	return cmp.Or(allocErr, err, file.Sync(), file.Close(), removeErr)
}
