package agent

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
	"strconv"
	"sync"
	"syscall"
	"time"

	"xce/agent/internode"
	"xce/agent/pki"
)

// What a data directory holds.
const (
	lockFile   = "lock"
	recordFile = "node.json"
	raftDir    = "raft"
	revivedDir = "raft.new" // the log that a recovery has made
	workerDir  = "worker"

	dataFormat = 1
)

// record is all that a node remembers of itself. It is replaced whole, so a
// crash leaves the node in one cluster or the other.
type record struct {
	Format      int    `json:"format"`
	Name        string `json:"name"`
	Incarnation uint64 `json:"incarnation"`
	Phase       phase  `json:"phase"`

	Bind      string `json:"bind,omitempty"`      // as last given
	Advertise string `json:"advertise,omitempty"` // the same
	Interface string `json:"interface,omitempty"` // the address that reached the controllers, if Bind is empty

	Credentials *pki.Credentials    `json:"credentials,omitempty"`
	Founder     bool                `json:"founder,omitempty"`     // it made the cluster
	Left        bool                `json:"left,omitempty"`        // it did so by leaving another
	JoinedWith  string              `json:"joined_with,omitempty"` // the id of that token
	Controllers []internode.Contact `json:"controllers,omitempty"`
	// NextKey is stored before it is offered to a cluster, so that a join which
	// was cut short can be repeated as the same node.
	NextKey pki.Key `json:"next_key,omitempty"`
	// OldLog is set from when a recovery has made the new log until that is in
	// place. It is the name that the old one gets.
	OldLog string `json:"old_log,omitempty"`
}

type phase string

const (
	blank    phase = ""
	entering phase = "entering" // the credentials are new, but the log and the tasks are not yet
	joined   phase = "joined"
	removed  phase = "removed"
)

// dataDir is a data directory, locked.
type dataDir struct {
	path   string
	lock   *os.File
	unmake func()
	isNew  bool // it held no record

	mu      sync.Mutex // never held during I/O, since every forwarded call may read the record
	record  record
	writing *recordWrite // the one that is under way, if any
}

// recordWrite is a change of the record that is being stored.
type recordWrite struct {
	began time.Time
	done  chan struct{}
	err   error
}

func openDataDir(path string) (*dataDir, error) {
	d := &dataDir{path: path, record: record{Format: dataFormat}}
	var err error
	if d.unmake, err = makeDir(path); err == nil {
		d.lock, err = os.OpenFile(d.join(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, d.unwritable(err)
	}
	if err := syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = d.lock.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock the data directory %s: %w; choose a --data-dir on a local disk", path, err)
		}
		pid, _ := os.ReadFile(d.join(lockFile))
		return nil, fmt.Errorf("the data directory %s is in use by another agent (pid %s); stop that one, or choose another --data-dir",
			path, bytes.TrimSpace(pid))
	}
	_, _ = fmt.Fprintf(d.lock, "%-10d\n", os.Getpid()) // only for that message
	if err = d.load(); err == nil {
		err = d.finishRecovery()
	}
	if err != nil {
		d.close(true)
		return nil, err
	}
	return d, nil
}

func (d *dataDir) load() error {
	path := d.join(recordFile)
	data, err := os.ReadFile(path)
	if d.isNew = errors.Is(err, fs.ErrNotExist); d.isNew {
		for _, name := range []string{raftDir, workerDir} {
			if d.has(name) {
				return fmt.Errorf("%s has %s/ but no %s; put that file back, or choose an empty --data-dir", d.path, name, recordFile)
			}
		}
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read %s: %w; run the agent as the user who owns it, or choose another --data-dir", path, cause(err))
	}

	d.record = record{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&d.record); d.record.Format > dataFormat {
		return fmt.Errorf("%s has format %d, and this xce reads up to %d; upgrade xce on this host", d.path, d.record.Format, dataFormat)
	}
	if err == nil {
		err = d.record.check()
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); put back a copy, or remove this node from its cluster and join with an empty --data-dir", path, err)
	}
	return nil
}

func (r *record) check() error {
	switch isMember := r.Phase == entering || r.Phase == joined; {
	case r.Format != dataFormat || r.Name == "" || isMember != (r.Credentials != nil):
		return errors.New("a field is missing")
	case isMember:
		identity, err := r.Credentials.Identity()
		if err == nil && identity.Name != r.Name {
			err = errors.New("the certificate is for " + identity.Name)
		}
		return err
	case r.Phase != blank && r.Phase != removed:
		return errors.New("unknown phase " + strconv.Quote(string(r.Phase)))
	}
	return nil
}

func (d *dataDir) join(name string) string { return filepath.Join(d.path, name) }

func (d *dataDir) has(name string) bool {
	_, err := os.Lstat(d.join(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (d *dataDir) read() record {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.record
}

// update changes the record, durably or not at all.
func (d *dataDir) update(change func(*record)) error { return d.tryUpdate(math.MaxInt64, change) }

// tryUpdate is update for a running node, which must go on while its disk hangs. It gives
// up on a write, its own or the one before, that is older than limit. That one may yet take effect.
func (d *dataDir) tryUpdate(limit time.Duration, change func(*record)) error {
	for {
		write, own := d.startWrite(change)
		select {
		case <-write.done:
			if own {
				return write.err
			}
		case <-time.After(limit - time.Since(write.began)):
			return d.unwritable(fmt.Errorf("the disk has not answered for %s", time.Since(write.began).Round(time.Second)))
		}
	}
}

// startWrite returns the write that is under way, or else starts the caller's.
func (d *dataDir) startWrite(change func(*record)) (write *recordWrite, own bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.writing != nil {
		return d.writing, false
	}
	write = &recordWrite{began: time.Now(), done: make(chan struct{})}
	d.writing = write
	go func() {
		write.err = d.write(change)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.writing = nil
		close(write.done)
	}()
	return write, true
}

func (d *dataDir) write(change func(*record)) error {
	next := d.read()
	change(&next)
	data, err := json.MarshalIndent(next, "", "\t")
	if err == nil {
		err = replaceFile(d.join(recordFile), append(data, '\n'))
	}
	if err != nil {
		return d.unwritable(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.record = next
	return nil
}

func (d *dataDir) unwritable(err error) error {
	return fmt.Errorf("cannot write in the data directory %s: %w; mend that, or choose another --data-dir", d.path, cause(err))
}

// close unlocks. A first start that was refused leaves nothing behind.
func (d *dataDir) close(refused bool) {
	if refused && d.isNew && d.read().Phase == blank {
		_ = os.Remove(d.join(recordFile))
		_ = os.Remove(d.join(lockFile))
		d.unmake()
	}
	// Closing is not enough: a child that has forked and not yet run its program shares the lock.
	_ = syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN)
	_ = d.lock.Close()
}

func replaceFile(path string, data []byte) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

// makeDir makes a folder that every user may enter, whatever the umask, since a
// socket may be in it. unmake removes what was made, if that is still empty.
func makeDir(path string) (unmake func(), err error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return func() {}, err
	}
	unmakeParent, err := makeDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	unmake = func() {
		_ = syscall.Rmdir(path)
		unmakeParent()
	}
	if err := os.Mkdir(path, 0o755); errors.Is(err, fs.ErrExist) {
		return unmakeParent, nil // another agent was quicker
	} else if err = cmp.Or(err, os.Chmod(path, 0o755), syncDir(filepath.Dir(path))); err != nil {
		unmake()
		return nil, err
	}
	return unmake, nil
}

// cause strips an error to its errno, for a message that names the path itself.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
