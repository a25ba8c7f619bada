package datadir

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"xce/agent/server/expect"
)

func TestClosingUnlocksThoughAChildSharesTheLock(t *testing.T) {
	path := t.TempDir()
	dir, err := Open(path)
	expect.NoError(t, err)
	inherited, err := syscall.Dup(int(dir.lock.Fd()))
	expect.NoError(t, err)
	defer func() { expect.NoError(t, syscall.Close(inherited)) }()
	dir.Close(false)
	again, err := Open(path)
	expect.NoError(t, err)
	again.Close(false)
}

func TestHungWriteOfTheRecordHoldsUpNobody(t *testing.T) {
	dir := &Dir{Path: t.TempDir(), record: Record{Name: "before"}}
	draft := filepath.Join(dir.Path, RecordFile+".new")
	expect.NoError(t, syscall.Mkfifo(draft, 0o600)) // the next write waits for a reader, and then fails
	var writes atomic.Int32
	rename := func(r *Record) { writes.Add(1); r.Name = "lost" }
	expect.ErrorLine(t, dir.TryUpdate(time.Millisecond, rename), "the disk has not answered")
	for range 100 {
		expect.ErrorLine(t, dir.TryUpdate(time.Millisecond, rename), "the disk has not answered")
	}
	if writes.Load() > 1 || dir.Read().Name != "before" {
		t.Errorf("another write began, or the record has the name %q", dir.Read().Name)
	}

	reader, err := os.OpenFile(draft, os.O_RDWR, 0)
	expect.NoError(t, err)
	defer reader.Close()
	expect.NoError(t, dir.Update(func(r *Record) { r.Name += " and after" }))
	if name := dir.Read().Name; name != "before and after" {
		t.Errorf("the name is %q", name)
	}
}
