package node

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/state"
	"xce/node/store"
)

// firstStale returns the index of the first entry that addStaleEntries wrote, or 0.
func firstStale(m *member) uint64 {
	for index := range m.raft.LastIndex() + 1 {
		var entry raft.Log
		if m.store.Log.Read(index, &entry) == nil && bytes.Contains(entry.Data, []byte("stale")) {
			return index
		}
	}
	return 0
}

// addStaleEntries stops every member, and gives the one with the longest log more entries
// in its last term, as if it had led. The others then go on without it.
func (c *cluster) addStaleEntries(t *testing.T, count uint64) (stale *member) {
	var last store.Position
	for _, m := range c.members {
		c.crash(m)
		if own := m.store.LastEntry(); own.Term > last.Term || own.Term == last.Term && own.Index > last.Index {
			stale, last = m, own
		}
	}
	data, err := fsm.Entry{Commands: []state.Command{enroll("stale", "")}}.Encode()
	check(t, err)
	var entries []*raft.Log
	for i := range count {
		entries = append(entries, &raft.Log{Index: last.Index + 1 + i, Term: last.Term, Data: data})
	}
	logs := openLog(t, stale.dir)
	check(t, logs.StoreLogs(entries))
	check(t, logs.Close())
	for _, m := range c.members {
		if m != stale {
			c.restart(m)
		}
	}
	return stale
}

func TestSnapshotReplacesADeposedLeadersEntries(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 8)
	stale := c.addStaleEntries(t, 200)
	marks := c.write(20)
	var leader *member
	eventually(t, "the log is compacted", func() bool {
		leader, _ = c.leader()
		first, _ := leader.store.Log.FirstIndex()
		marks = append(marks, c.write(1)...)
		return first > stale.store.LastEntry().Index+2
	})
	c.snapshotEvery = 0 // or it would soon compact them away

	// One copy of it dies just as the snapshot has been put in place.
	halfway := copyOf(t, stale.dir)
	snapshot, err := os.ReadFile(filepath.Join(leader.dir, snapshotsDir, snapshotName))
	check(t, err)
	check(t, os.WriteFile(filepath.Join(halfway, snapshotsDir, snapshotName), snapshot, 0o600))
	survivor, err := store.ReadSurvivor(store.Config{Dir: halfway, Name: stale.name})
	check(t, err)
	if holds(survivor.State, "stale") {
		t.Error("a recovery would apply its entries on top of the snapshot")
	}
	copied := (&cluster{t: t, members: map[string]*member{}}).start(stale.name, halfway, false)
	if index := firstStale(copied); index != 0 && index <= copied.store.Snapshots.Meta().Index {
		t.Errorf("after a crash, entry %d passes for history", index)
	}

	returned := c.restart(stale)
	c.awaitMarks(returned, append(marks, c.write(1)...))
	if index := firstStale(returned); index != 0 || holds(returned.FSM().View(), "stale") {
		t.Errorf("entry %d passes for history", index)
	}
}

// offerSnapshot calls a member as a leader would, with data that is no snapshot.
func offerSnapshot(from, to *member, at store.Position, data io.Reader) (raft.InstallSnapshotResponse, error) {
	request := raft.InstallSnapshotRequest{
		RPCHeader: from.header(), SnapshotVersion: raft.SnapshotVersionMax, Term: to.raft.CurrentTerm(),
		LastLogTerm: at.Term, LastLogIndex: at.Index, Size: 1 << 20, Configuration: raft.EncodeConfiguration(raft.Configuration{}),
	}
	var reply raft.InstallSnapshotResponse
	err := from.transport.InstallSnapshot(raft.ServerID(to.name), to.transport.LocalAddr(), &request, &reply, data)
	return reply, err
}

func TestSnapshotThatIsStuckOrNeedlessDoesNoHarm(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, 0)
	from, to := c.members["c1"], c.members["c2"]
	marks := c.write(3)
	c.awaitMarks(to, marks)

	reply, err := offerSnapshot(from, to, store.Position{Term: 1, Index: 1}, bytes.NewReader(make([]byte, 1<<20)))
	if err != nil || !reply.Success || to.store.Snapshots.Meta().Index != 0 {
		t.Errorf("one that it had gone past gave %+v, %v", reply, err)
	}

	stuck, sender := io.Pipe()
	defer sender.Close()
	go func() { _, _ = offerSnapshot(from, to, store.Position{Term: 1, Index: 1000}, stuck) }()
	_, err = sender.Write(make([]byte, 1<<19)) // more than the sender buffers
	check(t, err)
	c.awaitMarks(to, slices.Concat(marks, c.write(3)))
}
