// Package datadir is an agent's data directory: its lock, its layout, and the record
// of the node's name, addresses and credentials.
package datadir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"xce/agent/server/sharedcall"
	"xce/node/fsutil"
)

// The files and directories in a data directory.
const (
	lockFile     = "lock"
	RecordFile   = "node.json"
	RaftDir      = "raft"
	RecoveredDir = "raft.new" // the log that a recovery has made
	WorkerDir    = "worker"

	dataFormat = 1
)

// Dir is a data directory, locked.
type Dir struct {
	Path  string
	lock  *os.File
	undo  func() // removes the directories that Open has made
	isNew bool   // it had no RecordFile when it was opened

	mu     sync.Mutex // never held during I/O, since every forwarded call may read the record
	record Record

	writes sharedcall.Group[*byte] // serializes the writes; each returns a pointer that identifies the TryUpdate that made it
}

// Open makes the directory if need be, locks it, and reads the record.
func Open(path string) (*Dir, error) {
	d := &Dir{Path: path, record: Record{Format: dataFormat}}
	var err error
	if d.undo, err = MakeDir(path); err == nil {
		d.lock, err = os.OpenFile(d.Join(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, d.Unwritable(err)
	}
	if err := syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = d.lock.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock the data directory %s: %w; choose a --data-dir on a local disk", path, err)
		}
		pid, _ := os.ReadFile(d.Join(lockFile))
		return nil, fmt.Errorf("the data directory %s is in use by another agent (pid %s); stop that one, or choose another --data-dir",
			path, bytes.TrimSpace(pid))
	}
	_, _ = fmt.Fprintf(d.lock, "%-10d\n", os.Getpid()) // the pid is only for the message above
	if err = d.load(); err == nil {
		err = d.FinishRecovery()
	}
	if err != nil {
		d.Close(true)
		return nil, err
	}
	return d, nil
}

func (d *Dir) load() error {
	path := d.Join(RecordFile)
	data, err := os.ReadFile(path)
	if d.isNew = errors.Is(err, fs.ErrNotExist); d.isNew {
		for _, name := range []string{RaftDir, WorkerDir} {
			if d.Has(name) {
				return fmt.Errorf("%s has %s/ but no %s; put that file back, or choose an empty --data-dir", d.Path, name, RecordFile)
			}
		}
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read %s: %w; run the agent as the user who owns it, or choose another --data-dir", path, fsutil.Errno(err))
	}

	d.record = Record{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&d.record); d.record.Format > dataFormat {
		return fmt.Errorf("%s has format %d, and this xce reads up to %d; upgrade xce on this host", d.Path, d.record.Format, dataFormat)
	}
	if err == nil {
		err = d.record.check()
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); put back a copy, or remove this node from its cluster and join with an empty --data-dir", path, err)
	}
	return nil
}

// Join returns the path of a name in the directory.
func (d *Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Has reports whether a name exists in the directory. An error other than "not found" counts as yes.
func (d *Dir) Has(name string) bool {
	_, err := os.Lstat(d.Join(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// Read returns the record, without waiting for the disk.
func (d *Dir) Read() Record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record
}

// Stage changes the record in memory. The next Update stores it.
func (d *Dir) Stage(record Record) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record = record
}

// Update changes the record and stores it durably. After an error the record is unchanged.
func (d *Dir) Update(change func(*Record)) error { return d.TryUpdate(math.MaxInt64, change) }

// TryUpdate is Update for a running node, which must keep going while its disk hangs. It gives up once its own write,
// or an earlier one that it waits for, has taken longer than timeout. That write may still complete later.
func (d *Dir) TryUpdate(timeout time.Duration, change func(*Record)) error {
	for self := new(byte); ; {
		writer, err := d.writes.Do("", timeout, func() (*byte, error) { return self, d.write(change) })
		if hung, is := errors.AsType[sharedcall.Timeout](err); is {
			return d.Unwritable(fmt.Errorf("the disk has not answered for %s", hung.Age))
		}
		if writer == self { // otherwise Do has only waited for another caller's write, so try again
			return err
		}
	}
}

func (d *Dir) write(change func(*Record)) error {
	next := d.Read()
	change(&next)
	data, err := json.MarshalIndent(next, "", "\t")
	if err == nil {
		err = replaceFile(d.Join(RecordFile), append(data, '\n'))
	}
	if err != nil {
		return d.Unwritable(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record = next
	return nil
}

// Unwritable wraps the error of a failed write, with advice.
func (d *Dir) Unwritable(err error) error {
	return fmt.Errorf("cannot write in the data directory %s: %w; mend that, or choose another --data-dir", d.Path, fsutil.Errno(err))
}

// Close unlocks the directory. If failed is set and this was the first start, it removes what Open has created.
func (d *Dir) Close(failed bool) {
	if failed && d.isNew && d.Read().Phase == Blank {
		_ = os.Remove(d.Join(RecordFile))
		_ = os.Remove(d.Join(lockFile))
		d.undo()
	}
	// Closing is not enough: a child that has forked and not yet called exec shares the lock.
	_ = syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN)
	_ = d.lock.Close()
}

// FinishRecovery puts a recovered log in place. It can be repeated after a crash.
func (d *Dir) FinishRecovery() (err error) {
	oldLog := d.Read().OldLog
	if oldLog == "" {
		return nil
	}
	if d.Has(RecoveredDir) && d.Has(RaftDir) {
		err = os.Rename(d.Join(RaftDir), d.Join(oldLog))
	}
	if err == nil && d.Has(RecoveredDir) {
		err = os.Rename(d.Join(RecoveredDir), d.Join(RaftDir))
	}
	if err = cmp.Or(err, fsutil.SyncDir(d.Path)); err != nil {
		return d.Unwritable(err)
	}
	return d.Update(func(r *Record) { r.OldLog = "" })
}
