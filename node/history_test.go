package node

import (
	"errors"
	"testing"
	"time"
)

func TestHistoryReachesPastTheLatestSnapshot(t *testing.T) {
	t.Parallel()
	const every = 40
	c := newCluster(t, 1, every)
	m, _ := c.leader()
	reach := func(when time.Time) uint64 {
		view := m.FSM().View()
		start, after, err := m.Before(when, view)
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
		last := m.snapshots.meta().Index
		c.write(every)
		eventually(t, "a new snapshot is kept", func() bool {
			latest := m.snapshots.meta().Index
			return latest > last && m.snapshots.kept()[latest] != ""
		})
		snapshots = append(snapshots, m.snapshots.meta().Index)
	}
	c.write(1)
	if far, near := reach(time.Time{}), reach(time.Now()); far != snapshots[1] || near != snapshots[2] || len(m.snapshots.kept()) != 2 {
		t.Errorf("with snapshots at %v it reaches %d and %d, and keeps %v", snapshots, far, near, m.snapshots.kept())
	}
	if _, err := m.Logged(1, snapshots[2], func(uint64, []byte) bool { return true }); !errors.Is(err, ErrCompacted) {
		t.Errorf("reading what was compacted gives %v", err)
	}
}

func TestShortLogIsKeptWholeThoughItGrows(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 1000)
	c.write(3)
	n, _ := c.leader()
	trailing := n.trailingEntries()
	c.write(3)
	if last := n.raft.LastIndex(); trailing < last {
		t.Errorf("a snapshot would keep %d entries of %d", trailing, last)
	}
}
