package node

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolterrors "go.etcd.io/bbolt/errors"

	"xce/fsm"
	"xce/node/wait"
)

// logStore is bolt with a checksum on all that Raft stores, which bolt lacks, and
// with an answer to the errors that Raft would panic at.
type logStore struct {
	*raftboltdb.BoltStore
	ctx   context.Context // the node's
	log   hclog.Logger
	fatal func(error)

	// What has been written since the last snapshot.
	newEntries atomic.Uint64
	newBytes   atomic.Int64
	grown      chan struct{}

	last     atomic.Pointer[position] // of the last entry stored, if any follows the snapshot
	alone    atomic.Bool              // no other controller could take over from this one
	voteTerm []byte                   // of the vote that Raft is storing

	disk disk
}

// position names an entry. Logs that hold the same one are equal up to it.
type position struct{ term, index uint64 }

func (s *logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *logStore) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copied := *entry // Raft is sending the original to followers
		copied.Extensions = entrySum(entry)
		sealed[i] = &copied
	}
	store := func() error { return s.BoltStore.StoreLogs(sealed) }
	// An error makes a leader step down, which is no use if nobody can take over. And
	// after one, Raft would still count on the entries that it had just cut off for these.
	if last := s.last.Load(); s.alone.Load() || last != nil && entries[0].Index <= last.index {
		s.insist(store)
	} else if err := s.try(store); err != nil {
		return err
	}
	for _, entry := range entries {
		s.count(entry)
	}
	return nil
}

func (s *logStore) DeleteRange(first, last uint64) error {
	return s.disk.write(func() error { return s.BoltStore.DeleteRange(first, last) })
}

func (s *logStore) count(entry *raft.Log) {
	s.last.Store(&position{entry.Term, entry.Index})
	s.newEntries.Add(1)
	s.newBytes.Add(int64(len(entry.Data)))
	wait.Notify(s.grown)
}

func (s *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := s.read(index, entry)
	if errors.Is(err, fsm.ErrDamaged) {
		s.fatal(err)
		runtime.Goexit() // the node has stopped, and Raft would panic at the error
	}
	return err
}

func (s *logStore) read(index uint64, entry *raft.Log) error {
	*entry = raft.Log{}
	err := s.BoltStore.GetLog(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return err
	} else if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return unavailable(errClosed)
	}
	if err != nil || entry.Index != index || !bytes.Equal(entry.Extensions, entrySum(entry)) {
		return fmt.Errorf("log entry %d %w", index, fsm.ErrDamaged)
	}
	entry.Extensions = nil
	return nil
}

func (s *logStore) holds(p position) bool {
	var entry raft.Log
	return s.read(p.index, &entry) == nil && entry.Term == p.term
}

// insist repeats a write until the disk takes it. It is for Raft's goroutines,
// and ends the caller's if the node stops first.
func (s *logStore) insist(write func() error) {
	for s.try(write) != nil {
		if !wait.Sleep(s.ctx, retryEvery) {
			runtime.Goexit()
		}
	}
}

// try makes a write, and reports when the disk begins to refuse them, and when it stops.
func (s *logStore) try(write func() error) error {
	err := s.disk.write(write)
	switch was := s.disk.writeErr.set(err) != nil; {
	case err != nil && !was:
		s.log.Error("cannot write the log, so this controller accepts no change; mend its disk, or free some space there", "error", err)
	case err == nil && was:
		s.log.Info("the log can be written again")
	}
	return err
}

func entrySum(entry *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64([]byte{byte(entry.Type)}, entry.Index)
	return sum(binary.BigEndian.AppendUint64(header, entry.Term), entry.Data)
}

func sum(parts ...[]byte) []byte {
	hash := crc32.NewIEEE()
	for _, part := range parts {
		hash.Write(part)
	}
	return hash.Sum(nil)
}
