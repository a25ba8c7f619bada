package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolterrors "go.etcd.io/bbolt/errors"

	"xce/fsm"
	"xce/fsm/model"
	"xce/node/wait"
)

// retryEvery is the pause after a write that the disk has refused.
const retryEvery = 100 * time.Millisecond

// Log is Raft's LogStore and StableStore. It adds to bolt a checksum on every
// record, and handles the errors that Raft would panic at.
type Log struct {
	*raftboltdb.BoltStore
	ctx   context.Context // the node's
	log   hclog.Logger
	fatal func(error)

	// What has been written since the last snapshot.
	newEntries atomic.Uint64
	newBytes   atomic.Int64
	grown      chan struct{} // signalled after each write

	last     atomic.Pointer[Position] // the last entry stored, if any follows the snapshot
	voteTerm []byte                   // the term of the vote that Raft is in the middle of storing

	Disk Disk
	// NoSuccessor is set while no other controller could take over as leader. A failed write is then retried, and not
	// returned to Raft.
	NoSuccessor atomic.Bool
}

// Position identifies a log entry. Two logs that hold the same Position are equal up to it.
type Position struct{ Term, Index uint64 }

func (l *Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *Log) StoreLogs(entries []*raft.Log) error {
	checksummed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copied := *entry // Raft is sending the original to followers
		copied.Extensions = entryChecksum(entry)
		checksummed[i] = &copied
	}
	store := func() error { return l.BoltStore.StoreLogs(checksummed) }
	// Raft's response to an error is to step down, which is useless if nobody can take over. And if these entries
	// replace truncated ones, after an error Raft would act as if it still had the truncated ones. So retry in both
	// cases.
	if last := l.last.Load(); l.NoSuccessor.Load() || last != nil && entries[0].Index <= last.Index {
		l.retry(store)
	} else if err := l.writeOnce(store); err != nil {
		return err
	}
	for _, entry := range entries {
		l.noteStored(entry)
	}
	return nil
}

func (l *Log) DeleteRange(first, last uint64) error {
	return l.Disk.write(func() error { return l.BoltStore.DeleteRange(first, last) })
}

func (l *Log) noteStored(entry *raft.Log) {
	l.last.Store(&Position{entry.Term, entry.Index})
	l.newEntries.Add(1)
	l.newBytes.Add(int64(len(entry.Data)))
	wait.Notify(l.grown)
}

func (l *Log) GetLog(index uint64, entry *raft.Log) error {
	err := l.Read(index, entry)
	if errors.Is(err, fsm.ErrDamaged) {
		l.fatal(err)
		runtime.Goexit() // the node has stopped, and Raft would panic at the error
	}
	return err
}

// Read is GetLog for callers other than Raft: it returns an error if the entry is damaged.
func (l *Log) Read(index uint64, entry *raft.Log) error {
	*entry = raft.Log{}
	err := l.BoltStore.GetLog(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return err
	} else if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return model.Errorf(model.Unavailable, "no answer from the leader: this controller is shutting down; try again")
	}
	if err != nil || entry.Index != index || !bytes.Equal(entry.Extensions, entryChecksum(entry)) {
		return fmt.Errorf("log entry %d %w", index, fsm.ErrDamaged)
	}
	entry.Extensions = nil
	return nil
}

// Holds reports whether an entry is in the log.
func (l *Log) Holds(p Position) bool {
	var entry raft.Log
	return l.Read(p.Index, &entry) == nil && entry.Term == p.Term
}

// retry repeats a write until it succeeds. Only Raft's goroutines may call it: if the node stops first, it ends the
// calling goroutine, which Raft's Shutdown allows for.
func (l *Log) retry(write func() error) {
	for l.writeOnce(write) != nil {
		if !wait.Sleep(l.ctx, retryEvery) {
			runtime.Goexit()
		}
	}
}

// writeOnce tries a write once, and logs when writes begin to fail and when they succeed again.
func (l *Log) writeOnce(write func() error) error {
	err := l.Disk.write(write)
	switch wasFailing := l.Disk.writeErr.set(err) != nil; {
	case err != nil && !wasFailing:
		l.log.Error("cannot write the log, so this controller accepts no change; mend its disk, or free some space there", "error", err)
	case err == nil && wasFailing:
		l.log.Info("the log can be written again")
	}
	return err
}

func entryChecksum(entry *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index)
	return checksum(binary.BigEndian.AppendUint64(header, entry.Term), entry.Data)
}

func checksum(parts ...[]byte) []byte {
	hash := crc32.NewIEEE()
	for _, part := range parts {
		hash.Write(part)
	}
	return hash.Sum(nil)
}
