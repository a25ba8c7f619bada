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
)

// hang stops a member's main loop, as a write does that has waited for some time.
func hang(t *testing.T, m *member, waited time.Duration) (release func()) {
	answer := make(chan raft.RPCResponse)
	m.transport.inbox <- raft.RPC{Command: &raft.AppendEntriesRequest{RPCHeader: m.transport.header()}, RespChan: answer}
	m.logs.disk.writes.Begin()
	m.logs.disk.writes.Advance(waited)
	release = sync.OnceFunc(func() {
		m.logs.disk.writes.End()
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
	_ = l.Confirm(c.t.Context()) // Raft's own heartbeats are out of reach
	voters := l.Voters()
	return voters[slices.IndexFunc(voters, func(voter Voter) bool { return voter.Name == m.name })].Fault
}

func TestLeaderWhoseDiskHangsIsReplacedAndRejoins(t *testing.T) {
	c := watched(t, 3)
	marks := c.write(1)
	hung, l := c.leader()
	release := hang(t, hung, hungAfter)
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
	c := watched(t, 3)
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
			c := watched(t, size)
			marks := c.write(1)
			m, l := c.leader()
			release := hang(t, m, hungAfter)
			eventually(t, "it refuses changes for good", func() bool {
				_, err := l.Propose(t.Context(), enroll("late", ""))
				if wantKind(t, err, model.Unavailable); !strings.Contains(err.Error(), m.name+" cannot write its log: the disk hangs") {
					t.Fatalf("a change gave %v", err)
				}
				stall, _ := errors.AsType[StallError](err)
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
	c := watched(t, 1)
	m, l := c.leader()
	release := hang(t, m, 0)
	first := l.Enqueue(enroll("in doubt", ""))
	eventually(t, "the first is being committed, or is refused", func() bool { return m.committing.Age() > 0 || len(first) > 0 })
	queued := l.Enqueue(enroll("queued", ""))
	eventually(t, "the second is answered", func() bool {
		m.logs.disk.writes.Advance(hungAfter)
		return len(queued) > 0
	})
	if err := (<-queued).Err; !IsStall(err) {
		t.Errorf("it gave %v", err)
	}
	release()
	logged := (<-first).Err == nil
	if c.write(1); holds(l.View(), "queued") || holds(l.View(), "in doubt") != logged {
		t.Error("the state differs from the answers")
	}
}

// The stall outlasts the write by up to one look of the monitor.
func TestTermThatBeginsInAStallIsTakenUp(t *testing.T) {
	c := watched(t, 1)
	for range 3 {
		m, last := c.leader()
		eventually(t, "it holds an election", func() bool {
			m.stall.set(errors.New("the disk was full"))
			return m.watch.tell(&raft.TimeoutNowRequest{RPCHeader: m.transport.header()})
		})
		eventually(t, "it leads again", func() bool { l := m.Leadership(); return l != nil && l != last })
	}
	c.write(1)
}

func TestLeaderThatWaitsForItsFollowersDisksSaysSo(t *testing.T) {
	c := watched(t, 2)
	c.write(1)
	m, l := c.leader()
	follower := c.followers()[0]
	release := hang(t, follower, hungAfter)
	done := l.Enqueue(enroll("late", ""))
	eventually(t, "it stalls", func() bool {
		m.committing.Advance(hungAfter)
		return m.Stalled()
	})
	if fault := m.Fault(); fault == nil || !strings.HasSuffix(fault.Error(), "see the disks of "+follower.name) {
		t.Errorf("its fault is %v", fault)
	}
	release()
	check(t, (<-done).Err)
}

func TestOnlyAWriteThatIsOverdueIsAFault(t *testing.T) {
	var d disk
	d.probes.Begin()
	for range 100 {
		_ = d.write(func() error {
			d.writes.Advance(hungAfter - time.Second)
			d.probes.Advance(hungAfter - time.Second)
			if d.fault() != nil || d.ready() {
				t.Fatalf("a slow disk has the fault %v, or is ready", d.fault())
			}
			return nil
		})
	}
	if d.probes.Advance(hungAfter); !d.hangs() {
		t.Error("a probe that is overdue is no hang")
	}
	d.probes.End()
	if d.probes.Advance(time.Hour); !d.ready() {
		t.Error("an idle disk is not ready")
	}
}

func TestFaultsOfAPeer(t *testing.T) {
	now := time.Now()
	long := now.Add(-time.Minute)
	soon := now.Add(time.Minute) // so that a slow test does not make it silent
	for _, c := range []struct {
		contact
		want string
	}{
		{contact{at: soon, current: soon}, ""},
		{contact{at: soon, current: soon, unready: soon}, ""},
		{contact{at: soon, current: soon, unready: long}, "it cannot write its log"},
		{contact{at: soon, current: soon, err: errors.New(errBusy.Error())}, "it cannot write its log"},
		{contact{at: soon, current: long}, "it lags behind the leader's log"},
		{contact{at: long, current: long}, ""},
	} {
		if got := c.fault(); got != c.want {
			t.Errorf("%+v has the fault %q, want %q", c.contact, got, c.want)
		}
	}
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
