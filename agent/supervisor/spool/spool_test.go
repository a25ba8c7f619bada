package spool

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

type Record = core.Record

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

func TestSpoolStaysSmallAndSurvivesDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	s, err := Read(path, File)
	check(t, err)
	kept := Record{Status: model.Status{ID: idOf(0), Phase: model.Ended, Outcome: model.Exited, Code: 3}}
	check(t, s.Write([]Record{kept}))
	for job := 1; job < 3*maxExtraRecords; job++ {
		check(t, s.Write([]Record{starting(job)}))
		check(t, s.Write([]Record{{Status: model.Status{ID: idOf(job)}}}))
	}
	check(t, s.Write([]Record{starting(1)}))
	data, err := os.ReadFile(path)
	check(t, err)
	if len(data) > 32*maxExtraRecords {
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

// Whatever can be read of a spool is written back whole, and read the same again.
func FuzzSpool(f *testing.F) {
	hooked := starting(1)
	hooked.Hooks = &protocol.Hooks{Epilog: protocol.Hook{Path: "/epilog"}}
	whole := encode(encode(nil, Header{ID: "a"}), hooked, starting(2), Record{Status: model.Status{ID: idOf(2)}})
	f.Add(whole)
	f.Add(whole[:len(whole)-3])
	path := filepath.Join(f.TempDir(), File)
	f.Fuzz(func(t *testing.T, data []byte) {
		first, _ := decode(append([]byte(versionLine), data...)) // damage keeps what came before it
		first.path = path
		check(t, first.rewrite())
		first.file.Close()
		second, err := Read(path, File)
		check(t, err)
		if second.ID != first.ID || !maps.EqualFunc(first.records, second.records, func(a, b Record) bool { return reflect.DeepEqual(a, b) }) {
			t.Errorf("%+v was read back as %+v", first, second)
		}
	})
}
