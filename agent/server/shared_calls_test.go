package server

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestCallsThatHangStayFew(t *testing.T) {
	var calls SharedCalls[int]
	var made atomic.Int32
	hung := make(chan struct{})
	call := func() (int, error) {
		made.Add(1)
		<-hung
		return 7, nil
	}
	for i := range 10 * maxSharedCalls {
		if _, err := calls.Do(strconv.Itoa(i/5), time.Microsecond, call); !errors.Is(err, errHung) {
			t.Fatalf("call %d gave %v", i, err)
		}
	}
	first := calls.start("0", call)
	close(hung)
	if <-first.done; first.value != 7 {
		t.Errorf("the shared call gave %d", first.value)
	}
	waitUntil(t, "every call has returned", func() bool {
		calls.mu.Lock()
		defer calls.mu.Unlock()
		return len(calls.running) == 0
	})
	if made.Load() != maxSharedCalls {
		t.Errorf("%d calls were made, want %d", made.Load(), maxSharedCalls)
	}
	if n, err := calls.Do("0", time.Minute, func() (int, error) { return 8, nil }); n != 8 || err != nil {
		t.Errorf("a later call gave %d, %v", n, err)
	}
}

func TestCheckSaysThatADiskHangs(t *testing.T) {
	c1 := foundPeer(t)
	c1.WorkerDir = filepath.Join(c1.WorkerDir, "worker")
	c1.disk.write.running = map[string]*sharedCall[int64]{"": {began: time.Now().Add(-time.Hour)}}
	visits := c1.visitAll(t.Context(), c1.Node.FSM().View(), 0)
	expectFindings(t, visits[0].findings(), "disk c1: its data directory cannot be written: the disk hangs, with no answer for 1h")
}

// A lease on a program holds up its exec, as a hung file server would.
func TestAgentRunsOnWhileGetentCannotStart(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "getent"), []byte("#!/bin/sh\necho lab:*:70:\n"), 0o700))
	t.Setenv("PATH", dir)
	program, err := os.Open(filepath.Join(dir, "getent"))
	noError(t, err)
	defer program.Close()
	_, err = unix.FcntlInt(program.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	noError(t, err)
	lease := func() int {
		kind, _ := unix.FcntlInt(program.Fd(), unix.F_GETLEASE, 0)
		return kind
	}

	const leaseBreakTime = 44 * time.Second
	var users directory
	began := time.Now()
	go users.groupNames([]uint32{70}) //nolint:errcheck // a later call shares or repeats it
	waitUntil(t, "the exec waits for the lease", func() bool { return lease() != unix.F_WRLCK })
	runtime.GC()
	if time.Since(began) > leaseBreakTime {
		t.Error("this process stood still until the kernel took the lease away")
	}
	_, err = unix.FcntlInt(program.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	noError(t, err)
	waitUntil(t, "the group has its name", func() bool {
		names, _ := users.groupNames([]uint32{70})
		return len(names) == 1 && names[0] == "lab"
	})
}

func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
