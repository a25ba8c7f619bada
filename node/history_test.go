package node

import (
	"errors"
	"testing"
	"time"
)

// nextSnapshot writes until a member has kept another snapshot, and returns its index.
func (c *cluster) nextSnapshot(m *member) (index uint64) {
	last := m.store.Snapshots.Meta().Index
	c.write(int(c.snapshotEvery))
	eventually(c.t, "a new snapshot is kept", func() bool {
		index = m.store.Snapshots.Meta().Index
		return index > last && m.store.Snapshots.Kept()[index] != ""
	})
	return index
}

func TestHistoryReachesPastTheLatestSnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 40)
	m, _ := c.leader()
	reach := func(when time.Time) uint64 {
		view := m.FSM().View()
		start, after, err := m.StateBefore(when, view)
		check(t, err)
		last, err := m.Logged(after, view.Index, func(uint64, []byte) bool { return true })
		if err != nil || last != view.Index || start.Index > after {
			t.Fatalf("from state %d the log goes from %d to %d of %d: %v", start.Index, after, last, view.Index, err)
		}
		return after
	}
	if after := reach(time.Time{}); after != 0 {
		t.Errorf("a whole log reaches back only to %d", after)
	}

	var snapshots []uint64
	for range 3 {
		snapshots = append(snapshots, c.nextSnapshot(m))
	}
	c.write(1)
	if far, near := reach(time.Time{}), reach(time.Now()); far != snapshots[1] || near != snapshots[2] || len(m.store.Snapshots.Kept()) != 2 {
		t.Errorf("with snapshots at %v it reaches %d and %d, and keeps %v", snapshots, far, near, m.store.Snapshots.Kept())
	}
	if _, err := m.Logged(1, snapshots[2], func(uint64, []byte) bool { return true }); !errors.Is(err, ErrCompacted) {
		t.Errorf("reading what was compacted gives %v", err)
	}
}

func TestEveryOriginLeadsToThePresent(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 40)
	leader, _ := c.leader()
	oldest := func(m *member) uint64 {
		indexes, err := m.StoredIndexes()
		check(t, err)
		for _, storedAt := range indexes {
			stored, err := m.StateAt(storedAt)
			check(t, err)
			_, err = m.Logged(storedAt, m.FSM().View().Index, func(uint64, []byte) bool { return true })
			if err != nil || stored.Index > storedAt {
				t.Fatalf("the origin %d has the state at %d, and its log gives %v", storedAt, stored.Index, err)
			}
		}
		return indexes[0]
	}
	if storedAt := oldest(leader); storedAt != 0 {
		t.Errorf("a whole log begins after %d", storedAt)
	}
	for range 3 {
		c.nextSnapshot(leader)
	}
	if storedAt := oldest(leader); storedAt == 0 || storedAt >= leader.store.Snapshots.Meta().Index {
		t.Errorf("the oldest origin is %d, with the latest snapshot at %d", storedAt, leader.store.Snapshots.Meta().Index)
	}
	if _, err := leader.StateAt(1); !errors.Is(err, ErrCompacted) {
		t.Errorf("a state that is not stored gives %v", err)
	}

	late := c.join("late")
	c.awaitMarks(late, c.write(1))
	if storedAt := oldest(late); storedAt == 0 {
		t.Error("one who was sent a snapshot claims the whole log")
	}
}
