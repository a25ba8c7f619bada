package node

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/model"
	"xce/node/store"
)

// stored leaves a data directory with a snapshot, and a log that goes beyond it.
func stored(t *testing.T) (dir string, marks []string) {
	c := newCluster(t, 1, 8)
	m, _ := c.leader()
	marks = c.write(20)
	c.close(m)
	c.snapshotEvery = 0
	m = c.start("c1", m.dir, true)
	if !holds(m.FSM().View(), marks...) {
		t.Fatal("Close took no snapshot")
	}
	marks = append(marks, c.write(40)...)
	c.crash(m)
	return m.dir, marks
}

func copyOf(t *testing.T, dir string) string {
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	check(t, err)
	if data = change(data); data == nil {
		check(t, os.Remove(path))
	} else {
		check(t, os.WriteFile(path, data, 0o600))
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, fsm.ErrDamaged) || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "cluster remove c1") {
		t.Fatalf("got %v, want one line on the damage and what to do", err)
	}
}

func TestDamageIsRefused(t *testing.T) {
	t.Parallel()
	dir, _ := stored(t)
	snapshot, page := filepath.Join(snapshotsDir, snapshotName), os.Getpagesize()
	flip := func(at int) func([]byte) []byte {
		return func(data []byte) []byte { data[(at+len(data))%len(data)] ^= 1; return data }
	}
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(with)) }
	}
	for name, damage := range map[string]struct {
		file   string
		change func([]byte) []byte
	}{
		"no log":             {logName, func([]byte) []byte { return nil }},
		"empty log":          {logName, func(data []byte) []byte { return data[:0] }},
		"short log":          {logName, func(data []byte) []byte { return data[:3*page] }},
		"zeroed log":         {logName, func(data []byte) []byte { clear(data[2*page:]); return data }},
		"first header":       {logName, flip(40)},
		"second header":      {logName, flip(page + 40)},
		"entry":              {logName, replace("mark of w50", "mark of w05")},
		"term":               {logName, replace("CurrentTerm", "CurrentTern")},
		"no snapshot":        {snapshot, func([]byte) []byte { return nil }},
		"empty snapshot":     {snapshot, func(data []byte) []byte { return data[:0] }},
		"short snapshot":     {snapshot, func(data []byte) []byte { return data[:len(data)/2] }},
		"snapshot's state":   {snapshot, flip(50)},
		"snapshot's members": {snapshot, flip(-40)},
	} {
		t.Run(name, func(t *testing.T) {
			damaged := copyOf(t, dir)
			edit(t, filepath.Join(damaged, damage.file), damage.change)
			for range 2 { // refusing it must not mend it
				_, err := (&cluster{t: t, members: map[string]*member{}}).open("c1", damaged, true)
				wantRefusal(t, err)
			}
		})
	}
}

func TestRandomDamageIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	dir, marks := stored(t)
	random, page := rand.New(rand.NewPCG(1, 2)), os.Getpagesize()
	for range 40 {
		damaged := copyOf(t, dir)
		edit(t, filepath.Join(damaged, logName), func(data []byte) []byte {
			// The start of a page holds its structure.
			used := len(bytes.TrimRight(data, "\x00")) / page
			at := random.IntN(used+1)*page + random.IntN(16<<random.IntN(8))
			for i := range 1 << random.IntN(5) {
				data[at+i] = byte(random.Uint32())
			}
			return data
		})
		c := &cluster{t: t, members: map[string]*member{}}
		m, err := c.open("c1", damaged, true)
		if err != nil {
			wantRefusal(t, err)
			continue
		}
		if _, l := c.leader(); !holds(l.View(), marks...) {
			t.Fatal("started with part of the state")
		}
		c.crash(m)
	}
}

func TestDirectoryInUse(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 0)
	if _, err := c.open("c1", c.members["c1"].dir, true); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownCommandStopsTheNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 0)
	m, l := c.leader()
	m.raft.Apply(fsm.AssembleEntry(l.Now(), [][]byte{{255, 0xa0}}), 0)
	_, err := l.Propose(t.Context(), enroll("later", ""))
	wantKind(t, err, model.Unavailable)
	for range 2 { // a restart does not skip it
		if err := <-m.fatal; !errors.Is(err, fsm.ErrNewer) || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("stopped with %v", err)
		}
		if m.Leadership() != nil || holds(m.FSM().View(), "later") {
			t.Error("it went on")
		}
		c.close(m)
		m = c.start("c1", m.dir, true)
	}
}

func TestLogIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	m, l := newCluster(t, 1, 0).leader()
	const size = 4 << 20
	for first := uint64(1); first == 1; first, _ = m.store.Log.FirstIndex() {
		if m.raft.LastIndex() > 5*snapshotEveryBytes/size {
			t.Fatal("the log is never compacted")
		}
		_, err := l.Propose(t.Context(), enroll("w", strings.Repeat("x", size)))
		check(t, err)
	}
}

// A limit on file size stands in for the disk. It binds a whole process, so the test gets its own.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv("XCE_TEST_FULL_DISK") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFullDisk$", "-test.timeout=2m")
		child.Env = append(os.Environ(), "XCE_TEST_FULL_DISK=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	var roomy syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	limit := func(size uint64) {
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: roomy.Max}))
	}
	c := newCluster(t, 1, 0)
	marks := c.write(3)
	fill := func() *member {
		m, l := c.leader()
		limit(0)
		if m.store.Snapshot(t.Context(), m.raft) == nil {
			t.Error("a snapshot was taken")
		}
		l.Enqueue(enroll("waiting", ""))
		eventually(t, "it fails to store an entry", m.Stalled)
		_, err := l.Propose(t.Context(), enroll("refused", ""))
		wantKind(t, err, model.Unavailable)
		if view, readErr := l.Read(t.Context()); readErr != nil || !holds(view, marks...) || !strings.Contains(err.Error(), "cannot write its log: file too large") {
			t.Errorf("a read gave %v, and a change %v", readErr, err)
		}
		return m
	}

	fill()
	limit(roomy.Cur)
	eventually(t, "the entry is stored after all", func() bool { return holds(c.members["c1"].FSM().View(), "waiting") })
	marks = append(marks, c.write(3)...)

	m := fill()
	c.close(m)
	limit(roomy.Cur)
	if left, _ := os.ReadDir(filepath.Join(m.dir, snapshotsDir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	c.awaitMarks(c.start("c1", m.dir, true), marks)

	// Where others can take over, a write fails, unless it replaces entries that were cut off.
	appended, logs := openLog(t, t.TempDir()), openLog(t, t.TempDir())
	check(t, cmp.Or(appended.StoreLog(&raft.Log{Index: 1, Term: 1}), logs.StoreLog(&raft.Log{Index: 1, Term: 1})))
	limit(0)
	if appended.StoreLog(&raft.Log{Index: 2, Term: 1}) == nil {
		t.Error("an entry was stored")
	}
	replaced := make(chan error)
	go func() { replaced <- logs.StoreLog(&raft.Log{Index: 1, Term: 2}) }()
	eventually(t, "it fails to replace the entry", func() bool { return logs.Disk.Blocked() != nil })
	limit(roomy.Cur)
	check(t, <-replaced)
}

// openLog opens a data directory with no Raft on it.
func openLog(t *testing.T, dir string) *store.Log {
	s, _, err := store.Open(t.Context(), store.Config{Dir: dir, Name: "c1"})
	check(t, err)
	t.Cleanup(func() { _ = s.Log.Close() })
	return s.Log
}
