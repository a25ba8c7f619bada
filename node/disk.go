package node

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
	// hungAfter is how long one write may take on a disk that is only slow. With
	// probeEvery and an election, it is within the 15 s that a failover may take.
	hungAfter = 7 * time.Second
	// slowAfter is how long a write may take on a controller that is worth handing over to.
	slowAfter = time.Second

	probeEvery = 2 * time.Second
	probeName  = "probe"
	probeRoom  = 256 << 10 // a disk with less is full
)

// lastError is how something went the last time. Any goroutine may use it.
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

// disk knows whether the log can be written, from its own writes and from probes beside it.
type disk struct {
	writes, probes     wait.Work
	writeErr, probeErr lastError
}

// write times a write of the log. While those finish, a probe that waits is no sign of a hang.
func (d *disk) write(do func() error) error {
	d.writes.Begin()
	defer d.writes.End()
	defer d.probes.Reset()
	return do()
}

func (d *disk) waited() time.Duration { return max(d.writes.Age(), d.probes.Age()) }

func (d *disk) hangs() bool { return d.waited() >= hungAfter }

// blocked says why the log takes no entry now, or returns nil.
func (d *disk) blocked() error {
	if waited := d.waited(); waited >= hungAfter {
		return fmt.Errorf("the disk hangs, with no answer for %s", units.Duration(waited.Round(time.Second)))
	}
	return bare(d.writeErr.get())
}

// fault also covers a disk that refuses probes, while the log still has room in its file.
func (d *disk) fault() error { return cmp.Or(d.blocked(), bare(d.probeErr.get())) }

func (d *disk) ready() bool { return d.waited() < slowAfter && d.fault() == nil }

// bare leaves out paths, since anyone may ask for a node's health.
func bare(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// probeDisk finds a fault while nothing is logged. It takes two failures in a row.
func (n *Node) probeDisk() {
	d, failed := &n.logs.disk, false
	for wait.Sleep(n.ctx, probeEvery) {
		d.probes.Begin()
		err := probe(filepath.Join(n.config.Dir, probeName))
		d.probes.End()
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			continue // the log is open already
		}
		if err == nil || failed {
			d.probeErr.set(err)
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
