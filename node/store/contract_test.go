package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"xce/node/wait"
)

// These tests run hashicorp/raft on a Store. Each checks something that the package
// relies on and the library does not promise, so a new version may break it.

// bareRaft is one Raft, c1, which votes alone.
type bareRaft struct {
	*raft.Raft
	store   *Store
	network *raft.InmemTransport
}

// startBareRaft starts a follower, which does nothing unasked. Raft sees the
// store through the hooks.
func startBareRaft(t *testing.T, h *hooks) *bareRaft {
	t.Parallel()
	l := &bareRaft{store: open(t, Config{Dir: t.TempDir(), Bootstrap: true})}
	h.Log = l.store.Log
	_, l.network = raft.NewInmemTransportWithTimeout(JoinAddress("c1", "here"), time.Minute)
	l.network.Connect(l.network.LocalAddr(), l.network)
	settings := raft.DefaultConfig()
	settings.LocalID, settings.Logger, settings.SnapshotThreshold = "c1", hclog.NewNullLogger(), math.MaxUint64
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = time.Hour, time.Hour, time.Hour
	var err error
	l.Raft, err = raft.NewRaft(settings, h, h, h, l.store.Snapshots, l.network)
	check(t, err)
	t.Cleanup(func() { check(t, l.Shutdown().Error()) })
	return l
}

var header = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}

func (l *bareRaft) becomeLeader(t *testing.T) {
	check(t, l.network.TimeoutNow("c1", l.network.LocalAddr(), &raft.TimeoutNowRequest{RPCHeader: header}, &raft.TimeoutNowResponse{}))
	eventually(t, "it leads", func() bool { return l.State() == raft.Leader })
	check(t, l.Barrier(0).Error())
}

// hooks is a log and a state machine that show a test what Raft does. Each function is optional.
type hooks struct {
	*Log
	onSet     func(key string)
	onStore   func(*raft.Log) error
	onRestore func()
}

func (h *hooks) Set(key, value []byte) error {
	if h.onSet != nil {
		h.onSet(string(key))
	}
	return h.Log.Set(key, value)
}

func (h *hooks) SetUint64(key []byte, value uint64) error {
	return h.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

func (h *hooks) StoreLogs(entries []*raft.Log) error {
	for _, entry := range entries {
		if h.onStore == nil {
			break
		} else if err := h.onStore(entry); err != nil {
			return err
		}
	}
	return h.Log.StoreLogs(entries)
}

func (h *hooks) Apply(*raft.Log) any                 { return nil }
func (h *hooks) Snapshot() (raft.FSMSnapshot, error) { return h, nil }
func (h *hooks) Persist(raft.SnapshotSink) error     { return nil }
func (h *hooks) Release()                            {}

func (h *hooks) Restore(io.ReadCloser) error {
	h.onRestore()
	return nil
}

// For Set and Get (hashicorp/raft issue 661). Raft does not export the keys.
func TestContractVoteIsStoredUnderTheKnownKeysTermFirst(t *testing.T) {
	var keys []string
	l := startBareRaft(t, &hooks{onSet: func(key string) { keys = append(keys, key) }})
	l.becomeLeader(t)
	if want := []string{termKey, voteTermKey, voteForKey}; !slices.Equal(slices.Compact(keys), want) {
		t.Errorf("it wrote %v, want %v", keys, want)
	}
	term, _ := l.store.Log.GetUint64([]byte(termKey))
	vote, err := l.store.Log.Get([]byte(voteKey))
	if want := append(binary.BigEndian.AppendUint64(nil, l.CurrentTerm()), l.network.LocalAddr()...); term != l.CurrentTerm() || !bytes.Equal(vote, want) {
		t.Errorf("in term %d it stored term %d and the vote %q (%v)", l.CurrentTerm(), term, vote, err)
	}
}

// For StoreLogs, which puts its checksum there.
func TestContractRaftLeavesExtensionsEmpty(t *testing.T) {
	l := startBareRaft(t, &hooks{onStore: func(entry *raft.Log) error {
		if len(entry.Extensions) > 0 {
			t.Errorf("an entry of type %v has %q", entry.Type, entry.Extensions)
		}
		return nil
	}})
	l.becomeLeader(t)
	check(t, cmp.Or(l.Apply(nil, 0).Error(), l.AddNonvoter("c2", "c2@there", 0, 0).Error()))
}

// For NoSuccessor (hashicorp/raft issue 614).
func TestContractAFailedWriteMakesALeaderAFollower(t *testing.T) {
	l := startBareRaft(t, &hooks{onStore: func(entry *raft.Log) error {
		if entry.Type == raft.LogCommand {
			return errors.New("full")
		}
		return nil
	}})
	l.becomeLeader(t)
	if l.Apply(nil, 0).Error() == nil {
		t.Error("the entry was applied")
	}
	eventually(t, "it follows", func() bool { return l.State() == raft.Follower })
}

// For retry and GetLog.
func TestContractShutdownReturnsAfterAGoexitInTheStore(t *testing.T) {
	exited := make(chan struct{})
	l := startBareRaft(t, &hooks{onStore: func(entry *raft.Log) error {
		if entry.Type == raft.LogCommand {
			close(exited)
			runtime.Goexit()
		}
		return nil
	}})
	l.becomeLeader(t)
	l.Apply(nil, 0)
	<-exited
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check(t, wait.Call(ctx, ctx, func() error { return l.Shutdown().Error() }))
}

// For Snapshot and raftSnapshotVersion.
func TestContractASnapshotGoesByTheReloadedTrailingLogs(t *testing.T) {
	l := startBareRaft(t, &hooks{})
	l.store.config.SnapshotEvery = 4
	l.becomeLeader(t)
	for range 10 {
		check(t, l.Apply(nil, 0).Error())
	}
	check(t, l.store.Snapshot(t.Context(), l.Raft))
	first, err := l.store.Log.FirstIndex()
	if meta := l.store.Snapshots.Meta(); l.LastIndex()-first+1 != 5 || meta.Version != raftSnapshotVersion || len(meta.Configuration.Servers) != 1 {
		t.Errorf("the log goes from %d to %d (%v), and the snapshot is %+v", first, l.LastIndex(), err, meta)
	}
}

// For BeforeRestore (hashicorp/raft issue 697).
func TestContractALeadersSnapshotIsInPlaceWhenItIsRestored(t *testing.T) {
	h := &hooks{}
	l := startBareRaft(t, h)
	h.onRestore = l.store.BeforeRestore
	stale := raft.AppendEntriesRequest{RPCHeader: header, Term: 1, PrevLogEntry: 1, PrevLogTerm: 1, Entries: []*raft.Log{{Index: 2, Term: 1}, {Index: 3, Term: 1}}}
	check(t, l.network.AppendEntries("c1", l.network.LocalAddr(), &stale, &raft.AppendEntriesResponse{}))
	if !l.store.Log.Holds(Position{1, 3}) {
		t.Fatal("the entries were not stored")
	}
	request := raft.InstallSnapshotRequest{
		RPCHeader: header, SnapshotVersion: raftSnapshotVersion, Term: 2, LastLogTerm: 2, LastLogIndex: 3, Size: 5,
		Configuration: raft.EncodeConfiguration(l.GetConfiguration().Configuration()),
	}
	var reply raft.InstallSnapshotResponse
	check(t, l.network.InstallSnapshot("c1", l.network.LocalAddr(), &request, &reply, strings.NewReader("state")))
	if !reply.Success || l.store.Log.Holds(Position{1, 3}) {
		t.Errorf("it gave %+v, or kept an entry that the snapshot replaced", reply)
	}
}
