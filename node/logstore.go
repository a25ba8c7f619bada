package node

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"xce/fsm"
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

	refusing atomic.Bool // the last write failed
}

func (s *logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *logStore) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copied := *entry // Raft is sending the original to followers
		copied.Extensions = entrySum(entry)
		sealed[i] = &copied
	}
	if err := s.wrote(s.BoltStore.StoreLogs(sealed)); err != nil {
		return err
	}
	for _, entry := range entries {
		s.count(entry)
	}
	return nil
}

func (s *logStore) count(entry *raft.Log) {
	s.newEntries.Add(1)
	s.newBytes.Add(int64(len(entry.Data)))
	signal(s.grown)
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
	}
	if err != nil || entry.Index != index || !bytes.Equal(entry.Extensions, entrySum(entry)) {
		return fmt.Errorf("log entry %d %w", index, fsm.ErrDamaged)
	}
	entry.Extensions = nil
	return nil
}

// Set waits out a full disk, because Raft panics if it cannot store its term.
func (s *logStore) Set(key, value []byte) error {
	if old, err := s.Get(key); err == nil && bytes.Equal(old, value) {
		return nil
	}
	sealed := slices.Concat(value, sum(key, value))
	for s.wrote(s.BoltStore.Set(key, sealed)) != nil {
		if !receive(s.ctx, time.After(retryEvery)) {
			runtime.Goexit() // the node has stopped
		}
	}
	return nil
}

func (s *logStore) Get(key []byte) ([]byte, error) {
	sealed, err := s.BoltStore.Get(key)
	if err != nil {
		return nil, err
	}
	return unseal(key, sealed)
}

func (s *logStore) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

func (s *logStore) GetUint64(key []byte) (uint64, error) {
	value, err := s.Get(key)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// wrote reports when the disk begins to refuse writes, and when it stops.
func (s *logStore) wrote(err error) error {
	switch was := s.refusing.Swap(err != nil); {
	case err != nil && !was:
		s.log.Error("cannot write the log, so this controller accepts no change; free some space on its disk", "error", err)
	case err == nil && was:
		s.log.Info("the log can be written again")
	}
	return err
}

func unseal(key, sealed []byte) ([]byte, error) {
	if end := len(sealed) - crc32.Size; end >= 0 && bytes.Equal(sealed[end:], sum(key, sealed[:end])) {
		return sealed[:end], nil
	}
	return nil, fmt.Errorf("the record of the last election %w", fsm.ErrDamaged)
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
