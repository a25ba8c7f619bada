//go:build full

package integration

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestContainmentEndsAJobThatOutgrowsItsMemory(t *testing.T) {
	f := newFarm(t, 2)
	if missing := f.ShowWorker("w1").NotEnforced; len(missing) > 0 {
		t.Fatalf("this host does not enforce %v", missing)
	}
	f.wantEnd(f.sh(holds("16M"), "--mem", "64M"), "")
	if job := f.wantEnd(f.sh(holds("256M"), "--mem", "64M"), model.OutOfMemory); !strings.Contains(job.Detail, "64.00 MB") {
		t.Errorf("the detail is %q", job.Detail)
	}

	// A step on another host is under the same limit. The job goes on, but cannot end as DONE.
	open := f.gate()
	id := f.sh(`echo $$ >>pids; flock -s gate echo finished >end`, "--mem", "64M", "--hosts", "2")
	f.awaitWords("pids", 1)
	if got := f.Run("job", "exec", "--job", id, "--rank", "1", "sh", "-c", holds("256M")); got.Status != 128+9 {
		t.Errorf("the step gave %v", got)
	}
	open()
	f.wantEnd(id, model.OutOfMemory)
	f.wantWords("end", "finished")
}

func TestContainmentFreezesWhatSIGCONTWouldWake(t *testing.T) {
	f := newFarm(t, 1)
	id := f.sh(`(env -i setsid sh -c 'echo $$ >>pids; while :; do echo tick >>ticks; sleep 0.05; done' &); exec sleep 600`)
	f.awaitWords("ticks", 1)
	f.Must("job", "stop", id)
	f.awaitQuiet("ticks")
	frozenAt := len(f.words("ticks"))

	pid, err := strconv.Atoi(f.words("pids")[0])
	f.check(err)
	f.check(syscall.Kill(pid, syscall.SIGCONT))
	f.workers[0].Restart()
	f.wantEnd(f.Submit("sleep", "0.5"), "")
	if ticks := len(f.words("ticks")); ticks != frozenAt {
		t.Errorf("a stopped job went from %d ticks to %d", frozenAt, ticks)
	}

	f.Must("job", "resume", id)
	f.awaitWords("ticks", frozenAt+2)
	f.Must("job", "stop", id)
	f.awaitQuiet("ticks")
	f.killSupervisor(f.workers[0]) // the next one must thaw the job to kill it
	f.wantEnd(id, model.HostLost)
	f.wantLiving("pids", 0)
}

func TestContainmentDrainsAWorkerWhileItsSpoolIsFull(t *testing.T) {
	disk := t.TempDir()
	if err := syscall.Mount("xce-spool", disk, "tmpfs", 0, "size=256k"); err != nil {
		t.Fatalf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	f := newFarm(t, 0)
	w1 := f.addWorker("--data-dir", disk)
	rig.Eventually(t, "the supervisor", func() bool { return w1.SupervisorPID() != 0 })
	f.wantJobsToMoveOn("1-200", "no space left", rig.Fill(t, disk)) // more than the spool's last page can hold
}
