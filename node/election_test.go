package node

import (
	"context"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// withoutRaftTimeouts returns a cluster in which only the transport's elector can begin an election or end a term.
func withoutRaftTimeouts(t *testing.T, size int) *cluster {
	t.Parallel()
	return (&cluster{t: t, timeout: time.Hour}).found(size)
}

func TestDeadLeaderAndSilentLeaderAreReplaced(t *testing.T) {
	c := withoutRaftTimeouts(t, 3)
	marks := c.write(1)
	dead, _ := c.leader()
	c.crash(dead)
	marks = append(marks, c.write(1)...)
	c.awaitMarks(c.restart(dead), marks)

	silent, _ := c.leader()
	c.cut.Store(silent.name, true)
	marks = append(marks, c.write(1)...)
	next, _ := c.leader()
	c.awaitMarks(next, marks)
}

func TestLeaderWhosePeersHaveDiedStepsDown(t *testing.T) {
	c := withoutRaftTimeouts(t, 2)
	peer := c.followers()[0]
	c.crash(peer)
	for _, m := range c.members {
		eventually(t, m.name+" knows of no leader", func() bool { return m == peer || m.Leadership() == nil && m.LeaderAddr() == "" })
	}
	c.restart(peer)
	c.write(1)
}

func TestCandidateStandsAgain(t *testing.T) {
	c := withoutRaftTimeouts(t, 2)
	candidate, peer := c.members["c1"], c.members["c2"]
	c.crash(peer)
	// Its log is no shorter and its name comes first, so it grants nobody else's poll.
	eventually(t, "it stands in vain", func() bool {
		return candidate.transport.Campaign() && candidate.raft.State() == raft.Candidate
	})
	c.restart(peer)
	c.write(1)
}

func TestRemovalThatOnlyTheRemovedLeaderLoggedIsFinished(t *testing.T) {
	c := withoutRaftTimeouts(t, 2)
	var leader *member
	eventually(t, "a leader logs its own removal", func() bool {
		if leader != nil && len(leader.transport.Servers()) == 1 {
			return true
		}
		if leader == nil || leader.Leadership() == nil {
			c.cut.Clear()
			leader, _ = c.leader()
			c.cut.Store(leader.name, true)
			go leader.raft.RemoveServer(raft.ServerID(leader.name), 0, 0)
		}
		return false
	})
	c.crash(leader)
	c.cut.Clear()
	c.restart(leader)
	eventually(t, "the other leads alone", func() bool {
		next, l := c.leader()
		return next.name != leader.name && len(l.Voters()) == 1
	})
}

func TestFiveControllersOutliveTwoLeadersAndANonVoterNeverStands(t *testing.T) {
	c := withoutRaftTimeouts(t, 5)
	learner := c.start("c0", t.TempDir(), false) // between equal logs, its name would win the tie
	eventually(t, "c0 is added", func() bool {
		_, l := c.leader()
		_, err := l.AddController(t.Context(), learner.name, learner.addr, 0)
		return err == nil
	})
	marks := c.write(1)
	for range 2 {
		c.awaitMarks(learner, marks)
		leader, _ := c.leader()
		c.crash(leader)
		marks = append(marks, c.write(1)...)
	}
	c.awaitMarks(learner, marks)
	if vote, err := learner.store.Log.Get([]byte("LastVoteCand")); err == nil || learner.raft.State() != raft.Follower {
		t.Errorf("it has the vote %q, and is a %v", vote, learner.raft.State())
	}
}

func TestFollowerThatIsBusyStillConfirmsItsLeader(t *testing.T) {
	c := withoutRaftTimeouts(t, 2)
	c.write(1)
	// Raft's main loop waits until its answer to this is taken.
	follower, answer := c.followers()[0], make(chan raft.RPCResponse)
	follower.transport.Offer(raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: follower.header()}, RespChan: answer}, time.Hour)
	defer func() { <-answer }()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	_, l := c.leader()
	contact := follower.raft.LastContact()
	check(t, l.Confirm(ctx))
	if !follower.raft.LastContact().Equal(contact) {
		t.Error("Raft acted on a heartbeat outside its main loop")
	}
}

func TestFollowerThatIsBusyStillFindsTheNextLeader(t *testing.T) {
	c := withoutRaftTimeouts(t, 5)
	c.write(1)
	follower, answer := c.followers()[0], make(chan raft.RPCResponse)
	follower.transport.Offer(raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: follower.header()}, RespChan: answer}, time.Hour)
	defer func() { <-answer }()
	dead, _ := c.leader()
	c.crash(dead)
	eventually(t, "it names the next leader", func() bool {
		next, _ := c.leader()
		return next.name != dead.name && follower.LeaderAddr() == next.addr
	})
}
