package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
	"xce/node/store"
)

func TestFailover(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*cluster, *member){
		"crash":      (*cluster).crash,
		"close":      (*cluster).close,
		"black hole": func(c *cluster, m *member) { c.cut.Store(m.name, true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, 0)
			marks := c.write(5)
			old, deposed := c.leader()
			before := deposed.View()
			lost := time.Now()
			lose(c, old)

			next, l := c.leader()
			t.Logf("failed over in %v", time.Since(lost))
			if view := l.View(); !holds(view, marks...) || view.ElectionIndex <= before.ElectionIndex || l.Now() < before.Now {
				t.Error("the new leader was ready before it had caught up")
			}
			_, err := deposed.Propose(t.Context(), enroll("late", ""))
			wantKind(t, err, model.Unavailable)
			<-deposed.Context().Done()

			eventually(t, "only the old leader shows as down", func() bool {
				next, l = c.leader()
				return !slices.ContainsFunc(l.Voters(), func(v Voter) bool { return v.Alive == (v.Name == old.name) }) &&
					!slices.ContainsFunc(c.followers(), func(m *member) bool { return m != old && m.LeaderAddr() != next.addr })
			})
		})
	}
}

func TestCommandsAreBatchedInOrder(t *testing.T) {
	t.Parallel()
	m, l := newCluster(t, 1, 0).leader()
	first := m.raft.LastIndex() + 1
	var want []string
	var outcomes []<-chan leader.Outcome
	for i := range 1000 {
		size := 2000
		if i == 500 {
			size = 2 * leader.MaxBatchBytes
		}
		want = append(want, fmt.Sprint("w", i))
		outcomes = append(outcomes, l.Enqueue(enroll(want[i], strings.Repeat("x", size))))
	}
	for _, outcome := range outcomes {
		check(t, (<-outcome).Err)
	}

	var got []string
	for index := first; index <= m.raft.LastIndex(); index++ {
		var stored raft.Log
		check(t, m.store.Log.Read(index, &stored))
		entry, err := fsm.DecodeEntry(stored.Data)
		check(t, err)
		if len(stored.Data) > 512<<10 && len(entry.Commands) > 1 {
			t.Errorf("entry %d has %d commands in %d bytes", index, len(entry.Commands), len(stored.Data))
		}
		for _, command := range entry.Commands {
			got = append(got, command.(*state.Enroll).Node.Name)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log's order is %v", got)
	}
}

func TestNothingIsAcknowledgedWithoutQuorum(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	m, l := c.leader()
	c.cut.Store(m.name, true)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := l.Propose(ctx, enroll("impatient", ""))
	wantKind(t, err, model.Unavailable)
	for _, outcome := range []<-chan leader.Outcome{l.Enqueue(enroll("a", "")), l.Enqueue(enroll("b", ""))} {
		wantKind(t, (<-outcome).Err, model.Unavailable)
	}
}

// A leader that was stopped resumes believing that it leads.
func TestStaleLeaderCannotConfirm(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	m, l := c.leader()
	written := m.raft.LastIndex()
	var readers sync.WaitGroup
	for range 50 {
		readers.Go(func() {
			if _, err := l.Read(t.Context()); err != nil && l.ctx.Err() == nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if m.raft.LastIndex() != written && l.ctx.Err() == nil {
		t.Error("reading wrote to the log")
	}

	m, l = c.leader()
	c.cut.Store(m.name, true)
	wantKind(t, l.Confirm(t.Context()), model.Unavailable)

	// Nor do its probes count once they get through.
	c.write(1)
	c.cut.Clear()
	next, _ := c.leader()
	if next != m && m.transport.Heartbeat(raft.Server{ID: raft.ServerID(next.name), Address: store.JoinAddress(next.name, next.addr)}, l.term) {
		t.Error("an old term was accepted")
	}
}

func BenchmarkPropose(b *testing.B) {
	for _, size := range []int{1, 3} {
		for _, clients := range []int{1, 256} {
			b.Run(fmt.Sprintf("controllers=%d/clients=%d", size, clients), func(b *testing.B) {
				_, l := newCluster(b, size, 0).leader()
				b.ResetTimer()
				var all sync.WaitGroup
				for client := range clients {
					all.Go(func() {
						for i := client; i < b.N; i += clients {
							if _, err := l.Propose(b.Context(), enroll("w", "")); err != nil {
								b.Error(err)
								return
							}
						}
					})
				}
				all.Wait()
			})
		}
	}
}

func BenchmarkConfirm(b *testing.B) {
	_, l := newCluster(b, 3, 0).leader()
	for b.Loop() {
		check(b, l.Confirm(b.Context()))
	}
}
