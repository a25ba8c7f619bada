package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"xce/fsm"
	"xce/fsm/state"
)

const (
	logName      = "raft.db"
	snapshotsDir = "snapshots"
	lockTimeout  = 200 * time.Millisecond
)

// openStorage opens the log and the snapshot, and returns the snapshot's state.
// It changes nothing that it refuses.
func (n *Node) openStorage(settings *raft.Config) (*state.State, error) {
	initial, err := n.loadStorage(settings)
	switch {
	case err == nil:
		return initial, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s is in use by another agent; stop that one, or choose another --data-dir", n.config.Dir)
	case errors.Is(err, fsm.ErrDamaged), errors.Is(err, fsm.ErrNewer):
		return nil, withAdvice(err, n.config.Name)
	}
	return nil, fmt.Errorf("cannot open this controller's data: %w; check that %s is writable and has room", err, n.config.Dir)
}

// withAdvice says what to do about data that cannot be read.
func withAdvice(err error, name string) error {
	if errors.Is(err, fsm.ErrNewer) {
		return fmt.Errorf("%w; upgrade xce on this host", err)
	}
	return fmt.Errorf("%w; move the data directory aside, then either run `xce cluster remove %s` on another controller and join again, "+
		"or start a new cluster and run `xce cluster restore`", err, name)
}

func (n *Node) loadStorage(settings *raft.Config) (*state.State, error) {
	path, snapshots := filepath.Join(n.config.Dir, logName), filepath.Join(n.config.Dir, snapshotsDir)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// The folder is made after the log, so it shows that there was one.
		if _, err := os.Stat(snapshots); err == nil {
			return nil, fmt.Errorf("%s %w (%s is missing)", n.config.Dir, fsm.ErrDamaged, logName)
		}
		if err := n.createLog(path, settings); err != nil {
			return nil, err
		}
	}
	if err := checkBolt(path); err != nil {
		return nil, err
	}
	var err error
	if n.logs, err = n.openLog(path); err != nil {
		return nil, err
	}
	initial, covered, err := n.loadSnapshot(snapshots)
	if err == nil {
		err = n.checkLog(covered)
	}
	if err != nil {
		_ = n.logs.Close()
		return nil, err
	}
	return initial, nil
}

func (n *Node) openLog(path string) (*logStore, error) {
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{
		Timeout: lockTimeout,
		// Compaction frees thousands of pages, whose list would be written with every entry.
		NoFreelistSync: true, FreelistType: bbolt.FreelistMapType,
	}})
	if err != nil {
		return nil, err
	}
	return &logStore{BoltStore: bolt, ctx: n.ctx, log: n.log, fatal: n.fail, grown: make(chan struct{}, 1)}, nil
}

// createLog works under another name, so that a crash leaves nothing half made.
func (n *Node) createLog(path string, settings *raft.Config) error {
	draft := path + ".new"
	if err := cmp.Or(os.MkdirAll(n.config.Dir, 0o700), os.RemoveAll(draft)); err != nil {
		return err
	}
	logs, err := n.openLog(draft)
	if err != nil {
		return err
	}
	if n.config.Bootstrap {
		founder := raft.Server{ID: settings.LocalID, Address: joinAddress(n.config.Name, n.config.Addr)}
		err = raft.BootstrapCluster(settings, logs, logs, raft.NewDiscardSnapshotStore(), nil,
			raft.Configuration{Servers: []raft.Server{founder}})
	}
	if err := cmp.Or(err, logs.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return cmp.Or(syncDir(n.config.Dir), syncDir(filepath.Dir(filepath.Clean(n.config.Dir))))
}

// loadSnapshot also returns the index of the last entry that the snapshot covers.
func (n *Node) loadSnapshot(dir string) (initial *state.State, covered uint64, err error) {
	if n.snapshots, err = openSnapshots(dir); err != nil {
		return nil, 0, err
	}
	meta, source, err := n.snapshots.Open("")
	if errors.Is(err, fs.ErrNotExist) {
		return state.New(), 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer func() { _ = source.Close() }()
	if initial, err = fsm.ReadSnapshot(source); err != nil {
		return nil, 0, fmt.Errorf("the snapshot %s %w", n.snapshots.path(), err)
	}
	n.snapshots.latest = meta
	return initial, meta.Index, nil
}

// checkLog reads every entry. After the snapshot, none may be missing.
func (n *Node) checkLog(covered uint64) error {
	first, firstErr := n.logs.FirstIndex()
	last, lastErr := n.logs.LastIndex()
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return err
	}
	for index := max(1, min(first, covered+1)); index <= last; index++ {
		var entry raft.Log
		err := n.logs.read(index, &entry)
		switch {
		case errors.Is(err, raft.ErrLogNotFound) && index > covered:
			return fmt.Errorf("%s %w (entry %d is in neither the log nor the snapshot)", n.config.Dir, fsm.ErrDamaged, index)
		case errors.Is(err, raft.ErrLogNotFound):
			continue
		case err != nil:
			return fmt.Errorf("%s: %w", filepath.Join(n.config.Dir, logName), err)
		case index <= covered:
			continue
		case entry.Type == raft.LogCommand:
			if err := fsm.CheckEntry(entry.Data); err != nil {
				return fmt.Errorf("%s: log entry %d %w", filepath.Join(n.config.Dir, logName), index, err)
			}
		}
		n.logs.count(&entry)
	}
	return nil
}
