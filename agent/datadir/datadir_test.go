package datadir

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestClosingUnlocksThoughAChildSharesTheLock(t *testing.T) {
	path := t.TempDir()
	dir, err := Open(path)
	check(t, err)
	inherited, err := syscall.Dup(int(dir.lock.Fd()))
	check(t, err)
	defer func() { check(t, syscall.Close(inherited)) }()
	dir.Close(false)
	again, err := Open(path)
	check(t, err)
	again.Close(false)
}

func TestHungWriteOfTheRecordHoldsUpNobody(t *testing.T) {
	dir := &Dir{Path: t.TempDir(), record: Record{Name: "before"}}
	draft := filepath.Join(dir.Path, RecordFile+".new")
	check(t, syscall.Mkfifo(draft, 0o600)) // the next write waits for a reader, and then fails
	rename := func(r *Record) { r.Name = "lost" }
	wantError(t, dir.TryUpdate(time.Millisecond, rename), "the disk has not answered")
	first := dir.writing
	for range 100 {
		wantError(t, dir.TryUpdate(time.Millisecond, rename), "the disk has not answered")
	}
	if dir.writing != first || dir.Read().Name != "before" {
		t.Errorf("another write began, or the record has the name %q", dir.Read().Name)
	}

	reader, err := os.OpenFile(draft, os.O_RDWR, 0)
	check(t, err)
	defer reader.Close()
	check(t, dir.Update(func(r *Record) { r.Name += " and after" }))
	if name := dir.Read().Name; name != "before and after" {
		t.Errorf("the name is %q", name)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, words)
	}
}
