package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"xce/fsm"
)

// The keys under which Raft stores its term and its last vote.
const (
	termKey     = "CurrentTerm"
	voteTermKey = "LastVoteTerm"
	voteForKey  = "LastVoteCand"
)

// voteKey holds a vote's term and candidate together. Raft writes one and then
// the other. After a crash in between, the candidate of an earlier term would seem to
// have been chosen in the new one, and would get the vote however short its log.
// See hashicorp/raft issue 661.
const (
	voteKey  = "Vote"
	termSize = 8
)

// Set repeats the write while the disk is full, because Raft panics if it cannot store its term.
func (l *Log) Set(key, value []byte) error {
	switch string(key) {
	case voteTermKey:
		l.voteTerm = value
		return nil
	case voteForKey:
		key, value = []byte(voteKey), slices.Concat(l.voteTerm, value)
	}
	if old, err := l.Get(key); err != nil || !bytes.Equal(old, value) {
		l.retry(func() error { return l.BoltStore.Set(key, slices.Concat(value, checksum(key, value))) })
	}
	return nil
}

func (l *Log) Get(key []byte) ([]byte, error) {
	if part := string(key); part == voteTermKey || part == voteForKey {
		vote, err := l.Get([]byte(voteKey))
		if err != nil {
			return nil, err
		} else if part == voteTermKey {
			return vote[:termSize], nil
		}
		return vote[termSize:], nil
	}
	checksummed, err := l.BoltStore.Get(key)
	if err != nil {
		return nil, err
	}
	return verifyChecksum(key, checksummed)
}

func (l *Log) SetUint64(key []byte, value uint64) error {
	return l.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

func (l *Log) GetUint64(key []byte) (uint64, error) {
	value, err := l.Get(key)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

func verifyChecksum(key, checksummed []byte) ([]byte, error) {
	if end := len(checksummed) - crc32.Size; end >= 0 && bytes.Equal(checksummed[end:], checksum(key, checksummed[:end])) {
		return checksummed[:end], nil
	}
	return nil, fmt.Errorf("the record of the last election %w", fsm.ErrDamaged)
}
