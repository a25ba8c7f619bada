package node

import (
	"errors"
	"testing"
)

func TestEveryOriginLeadsToThePresent(t *testing.T) {
	t.Parallel()
	const every = 40
	c := newCluster(t, 1, every)
	leader, _ := c.leader()
	oldest := func(m *member) uint64 {
		origins, err := m.Origins()
		check(t, err)
		for _, origin := range origins {
			stored, err := m.StateAt(origin)
			check(t, err)
			_, err = m.Logged(origin, m.FSM().View().Index, func(uint64, []byte) bool { return true })
			if err != nil || stored.Index > origin {
				t.Fatalf("the origin %d has the state at %d, and its log gives %v", origin, stored.Index, err)
			}
		}
		return origins[0]
	}
	if origin := oldest(leader); origin != 0 {
		t.Errorf("a whole log begins after %d", origin)
	}
	for range 3 {
		last := leader.snapshots.meta().Index
		c.write(every)
		eventually(t, "a new snapshot is kept", func() bool {
			latest := leader.snapshots.meta().Index
			return latest > last && leader.snapshots.kept()[latest] != ""
		})
	}
	if origin := oldest(leader); origin == 0 || origin >= leader.snapshots.meta().Index {
		t.Errorf("the oldest origin is %d, with the latest snapshot at %d", origin, leader.snapshots.meta().Index)
	}
	if _, err := leader.StateAt(1); !errors.Is(err, ErrCompacted) {
		t.Errorf("a state that is not stored gives %v", err)
	}

	late := c.join("late")
	c.awaitMarks(late, c.write(1))
	if origin := oldest(late); origin == 0 {
		t.Error("one who was sent a snapshot claims the whole log")
	}
}
