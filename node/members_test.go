package node

import (
	"slices"
	"testing"

	"github.com/hashicorp/raft"

	"xce/fsm/model"
)

// remove retries through an election, and returns the leader's answer.
func (c *cluster) remove(name string) (err error) {
	eventually(c.t, "a leader answers", func() bool {
		_, l := c.leader()
		err = l.RemoveController(c.t.Context(), name)
		return model.KindOf(err) != model.Unavailable
	})
	return err
}

func TestNewControllerGetsSnapshot(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 8)
	marks := c.write(40)
	eventually(t, "the log is compacted", func() bool {
		first, _ := c.members["c1"].store.Log.FirstIndex()
		return first > 20
	})
	joiner := c.join("c2")
	c.awaitMarks(joiner, marks)

	// A leader that missed a reply repeats what the follower has only in its snapshot.
	eventually(t, "a repeated request is accepted", func() bool {
		leader, l := c.leader()
		request := raft.AppendEntriesRequest{Term: l.term, PrevLogEntry: 2, PrevLogTerm: 2, RPCHeader: leader.header()}
		var reply raft.AppendEntriesResponse
		return leader == joiner || leader.transport.AppendEntries("c2", joiner.transport.LocalAddr(), &request, &reply) == nil && reply.Success
	})

	c.crash(joiner)
	if !holds(c.restart(joiner).FSM().View(), marks[:15]...) {
		t.Error("the snapshot that was installed was not restored")
	}
}

func TestFollowerReturnsAfterCompaction(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 8)
	away := c.followers()[0]
	c.crash(away)
	marks := c.write(40)
	for range 2 { // its log now has a gap, behind its snapshot
		away = c.restart(away)
		marks = append(marks, c.write(1)...)
		c.awaitMarks(away, marks)
		c.crash(away)
	}
}

func TestUnreachableControllerGetsNoVote(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 0)
	_, l := c.leader()
	for _, applied := range []uint64{0, 0, l.View().Index} {
		if voter, err := l.AddController(t.Context(), "c2", "nowhere", applied); voter || err != nil {
			t.Fatalf("voter: %v, %v", voter, err)
		}
	}
	c.write(1)
	check(t, c.remove("c2"))
	wantKind(t, c.remove("c1"), model.Conflict)
}

func TestDeadControllerIsReplaced(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	marks := c.write(3)
	followers := c.followers()
	dead, alive := followers[0], followers[1]
	c.crash(dead)
	wantKind(t, c.remove(alive.name), model.Conflict)
	check(t, c.remove(dead.name))
	check(t, c.remove(dead.name))

	replacement := c.join(dead.name)
	c.crash(alive)
	c.awaitMarks(replacement, append(marks, c.write(1)...))
}

func TestLeaderRemovesItself(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, 0)
	old, _ := c.leader()
	check(t, c.remove(old.name))
	c.write(1)
	if next, l := c.leader(); next == old || len(l.Voters()) != 1 {
		t.Errorf("%s leads %v", next.name, l.Voters())
	}
}

func TestEveryAddressChanges(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	marks := c.write(3)
	for _, m := range c.members {
		c.crash(m)
	}
	for _, name := range []string{"c1", "c2", "c3"} {
		c.start(name, c.members[name].dir, true)
	}
	for _, m := range c.members {
		c.awaitMarks(m, marks)
	}
	eventually(t, "the new addresses are logged", func() bool {
		_, l := c.leader()
		for _, m := range c.followers() {
			if voter, err := l.AddController(t.Context(), m.name, m.addr, 0); !voter && err == nil {
				t.Fatalf("%s lost its vote", m.name)
			}
		}
		return !slices.ContainsFunc(l.Voters(), func(v Voter) bool { return v.Addr != c.members[v.Name].addr || !v.Voter })
	})
}
