package store

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open opens a data directory with no Raft on it.
func open(t *testing.T, config Config) *Store {
	config.Name, config.Addr = "c1", "here"
	s, _, err := Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { _ = s.Log.Close() })
	return s
}

func TestVoteIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	logs := open(t, Config{Dir: dir}).Log
	check(t, logs.SetUint64([]byte(voteTermKey), 4))
	check(t, logs.Set([]byte(voteForKey), []byte("c2")))
	check(t, logs.SetUint64([]byte(voteTermKey), 5))
	check(t, logs.Close())

	logs = open(t, Config{Dir: dir}).Log
	term, _ := logs.GetUint64([]byte(voteTermKey))
	if candidate, err := logs.Get([]byte(voteForKey)); term != 4 || string(candidate) != "c2" {
		t.Errorf("it voted for %q in term %d (%v)", candidate, term, err)
	}
}

func TestOnlyAWriteThatIsOverdueIsAFault(t *testing.T) {
	var d Disk
	d.Probes.Begin()
	for range 100 {
		_ = d.write(func() error {
			d.Writes.Advance(HungAfter - time.Second)
			d.Probes.Advance(HungAfter - time.Second)
			if d.Fault() != nil || d.Ready() {
				t.Fatalf("a slow disk has the fault %v, or is ready", d.Fault())
			}
			return nil
		})
	}
	if d.Probes.Advance(HungAfter); !d.Hangs() {
		t.Error("a probe that is overdue is no hang")
	}
	d.Probes.End()
	if d.Probes.Advance(time.Hour); !d.Ready() {
		t.Error("an idle disk is not ready")
	}
}

func TestShortLogIsKeptWholeThoughItGrows(t *testing.T) {
	t.Parallel()
	s := open(t, Config{Dir: t.TempDir(), SnapshotEvery: 1000})
	for index := range uint64(3) {
		check(t, s.Log.StoreLog(&raft.Log{Index: index + 1, Term: 1}))
	}
	if trailing := s.trailingEntries(3); trailing < 6 {
		t.Errorf("after three more, a snapshot would keep %d entries of 6", trailing)
	}
}
