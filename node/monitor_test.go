package node

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"xce/fsm/model"
	"xce/node/leader"
	"xce/node/store"
)

// hang stops a member's main loop, as a write does that has waited for some time.
func hang(t *testing.T, m *member, waited time.Duration) (release func()) {
	answer := make(chan raft.RPCResponse)
	m.transport.Offer(raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: m.header()}, RespChan: answer}, time.Hour)
	m.store.Log.Disk.Writes.Begin()
	m.store.Log.Disk.Writes.Advance(waited)
	release = sync.OnceFunc(func() {
		m.store.Log.Disk.Writes.End()
		<-answer
	})
	t.Cleanup(release)
	return release
}

func (c *cluster) awaitSuccessorOf(old *member) (next *member) {
	c.t.Helper()
	eventually(c.t, old.name+" names its successor", func() bool {
		if l := old.Leadership(); l != nil {
			_ = l.Confirm(c.t.Context()) // only heartbeats say that a disk which was slow is ready again
		}
		next, _ = c.leader()
		return next != old && old.LeaderAddr() == next.addr
	})
	return next
}

func (c *cluster) faultOf(m *member) string {
	_, l := c.leader()
	_ = l.Confirm(c.t.Context()) // Raft's own heartbeats are too infrequent to matter
	voters := l.Voters()
	return voters[slices.IndexFunc(voters, func(voter Voter) bool { return voter.Name == m.name })].Fault
}

func TestLeaderWhoseDiskHangsIsReplacedAndRejoins(t *testing.T) {
	c := withoutRaftTimeouts(t, 3)
	marks := c.write(1)
	hung, l := c.leader()
	release := hang(t, hung, store.HungAfter)
	_, err := l.Propose(t.Context(), enroll("in doubt", ""))
	wantKind(t, err, model.Unavailable)
	c.awaitSuccessorOf(hung)
	wantKind(t, l.Confirm(t.Context()), model.Unavailable)
	marks = append(marks, c.write(1)...)
	if fault := hung.Fault(); fault == nil || !strings.Contains(fault.Error(), "the disk hangs") {
		t.Errorf("its fault is %v", fault)
	}
	eventually(t, "the leader knows why it does not follow", func() bool { return c.faultOf(hung) == "it cannot write its log" })

	release()
	c.awaitMarks(hung, append(marks, c.write(1)...))
	eventually(t, "it has no fault", func() bool { return hung.Fault() == nil && c.faultOf(hung) == "" })
}

func TestIdleLeaderWhoseDiskFailsIsReplacedAndWinsNoElection(t *testing.T) {
	c := withoutRaftTimeouts(t, 3)
	c.write(1)
	failing, _ := c.leader()
	path := filepath.Join(failing.dir, probeName)
	eventually(t, "its probes fail", func() bool { return os.Mkdir(path, 0o700) == nil })
	next := c.awaitSuccessorOf(failing)

	// Its log is as long as any, and its vote is needed.
	marks := c.write(1)
	for _, m := range c.members {
		c.awaitMarks(m, marks)
	}
	c.crash(next)
	c.write(1)
	if last, _ := c.leader(); last == failing {
		t.Error("it leads again")
	}
	check(t, os.Remove(path))
	eventually(t, "it has no fault", func() bool { return failing.Fault() == nil })
}

func TestHungLeaderWithNoSuccessorRefusesChangesAndAnswersReads(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"alone": 1, "with one peer": 2} {
		t.Run(name, func(t *testing.T) {
			c := withoutRaftTimeouts(t, size)
			marks := c.write(1)
			m, l := c.leader()
			release := hang(t, m, store.HungAfter)
			eventually(t, "it refuses changes for good", func() bool {
				_, err := l.Propose(t.Context(), enroll("late", ""))
				if wantKind(t, err, model.Unavailable); !strings.Contains(err.Error(), m.name+" cannot write its log: the disk hangs") {
					t.Fatalf("a change gave %v", err)
				}
				stall, _ := errors.AsType[leader.StallError](err)
				return stall.Lasting
			})
			if view, err := l.Read(t.Context()); err != nil || !holds(view, marks...) {
				t.Errorf("a read gave %v", err)
			}
			release()
			if c.write(1); m.Leadership() != l {
				t.Error("there was an election")
			}
		})
	}
}

// Otherwise a change could act hours after its caller gave up.
func TestChangesQueuedBehindAHungWriteAreRefusedAndNeverLogged(t *testing.T) {
	c := withoutRaftTimeouts(t, 1)
	m, l := c.leader()
	release := hang(t, m, 0)
	first := l.Enqueue(enroll("in doubt", ""))
	eventually(t, "the first is being committed, or is refused", func() bool { return m.committing.Age() > 0 || len(first) > 0 })
	queued := l.Enqueue(enroll("queued", ""))
	eventually(t, "the second is answered", func() bool {
		m.store.Log.Disk.Writes.Advance(store.HungAfter)
		return len(queued) > 0
	})
	if err := (<-queued).Err; !leader.IsStall(err) {
		t.Errorf("it gave %v", err)
	}
	release()
	logged := (<-first).Err == nil
	if c.write(1); holds(l.View(), "queued") || holds(l.View(), "in doubt") != logged {
		t.Error("the state differs from the answers")
	}
}

// The stall outlasts the write by up to one tick of the monitor.
func TestTermThatBeginsInAStallIsTakenUp(t *testing.T) {
	c := withoutRaftTimeouts(t, 1)
	for range 3 {
		m, last := c.leader()
		eventually(t, "it holds an election", func() bool {
			_ = m.setStall(errors.New("the disk was full"))
			return m.transport.Campaign()
		})
		eventually(t, "it leads again", func() bool { l := m.Leadership(); return l != nil && l != last })
	}
	c.write(1)
}

func TestLeaderThatWaitsForItsFollowersDisksSaysSo(t *testing.T) {
	c := withoutRaftTimeouts(t, 2)
	c.write(1)
	m, l := c.leader()
	follower := c.followers()[0]
	release := hang(t, follower, store.HungAfter)
	done := l.Enqueue(enroll("late", ""))
	eventually(t, "it stalls", func() bool {
		m.committing.Advance(store.HungAfter)
		return m.Stalled()
	})
	if fault := m.Fault(); fault == nil || !strings.HasSuffix(fault.Error(), "see the disks of "+follower.name) {
		t.Errorf("its fault is %v", fault)
	}
	release()
	check(t, (<-done).Err)
}

func TestStuckStateMachineAndFailingSnapshotsAreFaults(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 4)
	m, _ := c.leader()
	m.applying.Begin()
	eventually(t, "it is stuck", func() bool {
		m.applying.Advance(stuckAfter)
		fault := m.Fault()
		return fault != nil && strings.Contains(fault.Error(), "state machine")
	})
	m.applying.End()

	dir := filepath.Join(m.dir, snapshotsDir)
	check(t, os.Rename(dir, dir+".away"))
	c.write(8)
	eventually(t, "a snapshot fails", func() bool { return m.Faults().Snapshot != nil })
	check(t, os.Rename(dir+".away", dir))
	eventually(t, "one is taken", func() bool { return m.Faults().Snapshot == nil })
}
