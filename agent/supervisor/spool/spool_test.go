package spool

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func idOf(job int) model.TaskID {
	return model.TaskID{Run: model.RunID{Ref: model.Ref{Job: model.JobID(job)}}}
}

func starting(job int) Record {
	return Record{Status: model.Status{ID: idOf(job), Phase: model.Starting}}
}

// writer returns a new spool, its writer, and a channel that has an error or nil for each confirmed record.
func writer(t testing.TB, path string) (*Spool, *Writer, <-chan error) {
	s, err := Read(filepath.Join(t.TempDir(), File), File)
	check(t, err)
	confirmed := make(chan error, 1000)
	return s, NewWriter(s, path, func(confirm []model.TaskID, err error) {
		for range confirm {
			confirmed <- err
		}
	}), confirmed
}

func TestSpoolStaysSmallAndSurvivesDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	s, w, confirmed := writer(t, path)
	kept := Record{Status: model.Status{ID: idOf(0), Phase: model.Ended, Outcome: model.Exited, Code: 3}}
	w.Add(kept, false)
	for job := 1; job < 3*slack; job++ {
		w.Add(starting(job), true)
		check(t, <-confirmed)
		w.Add(Record{Status: model.Status{ID: idOf(job)}}, false)
	}
	w.Add(starting(1), true)
	check(t, <-confirmed)
	data, err := os.ReadFile(path)
	check(t, err)
	if len(data) > 32*slack {
		t.Errorf("two tasks take %d bytes", len(data))
	}
	if whole, err := Read(path, File); err != nil || whole.ID != s.ID || len(whole.records) != 2 {
		t.Errorf("read back %+v, %v", whole, err)
	}

	for _, damaged := range [][]byte{data[:len(data)-1], append(data, 0, 0, 0), make([]byte, 100), nil} {
		check(t, os.WriteFile(path, damaged, 0o600))
		read, err := Read(path, File)
		check(t, err)
		// With another id, no absent task counts as never started.
		if read.ID == s.ID || (read.records[kept.ID] == kept) != (len(damaged) > 100) {
			t.Errorf("%d damaged bytes gave %+v", len(damaged), read)
		}
	}
}

func TestAHungDiskHoldsUpNoCallerAndCostsOneRecordForEachTask(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	check(t, unix.Mkfifo(path+".new", 0o600)) // to open it waits for a reader
	_, w, confirmed := writer(t, path)
	for i := range 1000 {
		w.Add(starting(i%10), true)
	}
	w.mu.Lock()
	pending := len(w.pending)
	w.mu.Unlock()
	if busy, _ := w.State(); !busy || pending > 10 || len(confirmed) > 0 {
		t.Fatalf("busy: %v; %d records wait, and %d are confirmed", busy, pending, len(confirmed))
	}
	reader, err := os.Open(path + ".new")
	check(t, err)
	defer reader.Close()
	for range 10 {
		check(t, <-confirmed)
	}
}

// Whatever can be read of a spool is written back whole, and read the same again.
func FuzzSpool(f *testing.F) {
	hooked := starting(1)
	hooked.Hooks = &protocol.Hooks{Epilog: protocol.Hook{Path: "/epilog"}}
	whole := encode(encode(nil, Header{ID: "a"}), hooked, starting(2), Record{Status: model.Status{ID: idOf(2)}})
	f.Add(whole)
	f.Add(whole[:len(whole)-3])
	path := filepath.Join(f.TempDir(), File)
	f.Fuzz(func(t *testing.T, data []byte) {
		first := &Spool{records: map[model.TaskID]Record{}}
		_ = first.replay(bytes.Clone(data)) // damage keeps what came before it
		w := &Writer{spool: first, path: path}
		check(t, w.replace())
		w.file.Close()
		second, err := Read(path, File)
		check(t, err)
		if second.ID != first.ID || !maps.EqualFunc(first.records, second.records, func(a, b Record) bool { return reflect.DeepEqual(a, b) }) {
			t.Errorf("%+v was read back as %+v", first, second)
		}
	})
}
