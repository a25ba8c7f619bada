package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/hashicorp/raft"

	"xce/fsm"
)

func FuzzSnapshotMeta(f *testing.F) {
	read := func(unsummed []byte) (*raft.SnapshotMeta, error) {
		file := slices.Concat(unsummed, checksum(unsummed))
		return readMeta(bytes.NewReader(file), int64(len(file)))
	}
	want := &raft.SnapshotMeta{Version: raftSnapshotVersion, Index: 9, Term: 2, ConfigurationIndex: 5, Size: 5, Configuration: raft.Configuration{
		Servers: []raft.Server{{ID: "c1", Address: "c1@[::1]:1"}, {ID: "c2", Address: "c2@b:2", Suffrage: raft.Nonvoter}},
	}}
	tail, err := encodeMeta(want)
	check(f, err)
	seed := append([]byte("state"), tail...)
	if got, err := read(seed); !reflect.DeepEqual(got, want) {
		f.Fatalf("read back %+v, %v", got, err)
	}
	f.Add(seed)
	f.Add([]byte{})
	f.Add(binary.BigEndian.AppendUint32(nil, 1<<31))
	f.Fuzz(func(t *testing.T, data []byte) {
		meta, err := read(data)
		if err != nil {
			if !errors.Is(err, fsm.ErrDamaged) && !errors.Is(err, fsm.ErrNewer) {
				t.Fatal(err)
			}
			return
		}
		tail, err := encodeMeta(meta)
		check(t, err)
		again, err := read(slices.Concat(data[:meta.Size], tail))
		check(t, err)
		sameAddress := func(a, b raft.Server) bool { return a.Address == b.Address && a.Suffrage == b.Suffrage }
		if again.Index != meta.Index || again.Size != meta.Size || !slices.EqualFunc(again.Configuration.Servers, meta.Configuration.Servers, sameAddress) {
			t.Fatalf("%+v became %+v", meta, again)
		}
	})
}
