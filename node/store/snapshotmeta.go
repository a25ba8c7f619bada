package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/model"
)

// A snapshot's file is laid out as
//
//	state    as fsm.WriteSnapshot wrote it
//	meta     a storedMeta, in CBOR
//	length   4 bytes, of meta
//	checksum 4 bytes, of all that comes before
const snapshotTrailer = 4 + crc32.Size

// storedMeta is stored instead of raft.SnapshotMeta, so that upgrading the library cannot change the format.
type storedMeta struct {
	Index, Term  uint64
	Members      []storedMember
	MembersIndex uint64
}

type storedMember struct {
	Name, Addr string
	Voter      bool
}

// encodeMeta returns the meta and its length.
func encodeMeta(meta *raft.SnapshotMeta) ([]byte, error) {
	stored := storedMeta{Index: meta.Index, Term: meta.Term, MembersIndex: meta.ConfigurationIndex}
	for _, server := range meta.Configuration.Servers {
		name, addr := SplitAddress(server.Address)
		stored.Members = append(stored.Members, storedMember{name, addr, server.Suffrage == raft.Voter})
	}
	encoded, err := model.Encoding().Marshal(&stored)
	return binary.BigEndian.AppendUint32(encoded, uint32(len(encoded))), err
}

// readMeta verifies a snapshot file's checksum, and returns its metadata.
func readMeta(file io.ReaderAt, size int64) (*raft.SnapshotMeta, error) {
	hash, trailer := crc32.NewIEEE(), make([]byte, snapshotTrailer)
	if _, err := file.ReadAt(trailer, size-snapshotTrailer); err != nil {
		return nil, fmt.Errorf("%w (it is cut short)", fsm.ErrDamaged)
	}
	length := int64(binary.BigEndian.Uint32(trailer))
	start := size - snapshotTrailer - length
	_, err := io.Copy(hash, io.NewSectionReader(file, 0, size-crc32.Size))
	if err == nil && (start < 0 || !bytes.Equal(hash.Sum(nil), trailer[4:])) {
		err = errors.New("its checksum is wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", fsm.ErrDamaged, err)
	}
	var stored storedMeta
	if err := model.Decoding().NewDecoder(io.NewSectionReader(file, start, length)).Decode(&stored); err != nil {
		return nil, fmt.Errorf("%w (%w)", fsm.ErrNewer, err)
	}
	meta := &raft.SnapshotMeta{Version: raftSnapshotVersion, Index: stored.Index, Term: stored.Term, ConfigurationIndex: stored.MembersIndex, Size: start}
	for _, member := range stored.Members {
		server := raft.Server{ID: raft.ServerID(member.Name), Address: JoinAddress(member.Name, member.Addr), Suffrage: raft.Nonvoter}
		if member.Voter {
			server.Suffrage = raft.Voter
		}
		meta.Configuration.Servers = append(meta.Configuration.Servers, server)
	}
	return meta, nil
}
