package supervisor

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func TestAKilledScriptIsToldWhy(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	kill := func(cause model.KillCause, whileRunning func(Process)) Process {
		p := h.shell("echo $$ $SLURM_TASK_PID; exec sleep 600")
		p.Slurm, p.Env = &protocol.Slurm{Job: 17, Batch: true, Host: "n1"}, append(p.Env, model.SlurmTaskPID+"=")
		pids := h.pids(h.start(p), 2)
		equal(t, pids[1], pids[0])
		whileRunning(p)
		h.steer(p, model.Control{Kill: true, Cause: cause, Grace: time.Minute})
		h.expect(p, model.Exited, 128+int32(unix.SIGTERM))
		return p
	}
	for cause, words := range map[model.KillCause]string{
		model.ByCancel: "", model.ByPreemption: " DUE TO PREEMPTION", model.ByHostLoss: " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
	} {
		line := h.output(kill(cause, func(Process) {}))
		if !regexp.MustCompile(`^\d+ \d+\nslurmstepd: error: \*\*\* JOB 17 ON n1 CANCELLED AT [-\d]+T[:\d]+` + words + ` \*\*\*\n$`).MatchString(line) {
			t.Errorf("for cause %d the error file has %q", cause, line)
		}
	}

	gone := kill(model.ByCancel, func(p Process) { check(t, os.Remove(p.Error)) })
	if _, err := os.Stat(gone.Error); err == nil {
		t.Error("an error file that its owner had removed was made again")
	}
}

func TestInputFIFOsHoldUpOnlyTheirOwnTasks(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	var readers []Process
	for i := range 11 { // more than may hang on one mount, and three on the first FIFO
		p := h.command("cat")
		if p.Input = h.path(fmt.Sprint("fifo", max(i, 2))); i == 0 || i > 2 {
			check(t, unix.Mkfifo(p.Input, 0o666))
		}
		readers = append(readers, h.start(p))
		if i < 2 { // from the first stall on, mounts are counted
			h.until("a reader waits", func() bool { return h.statuses[p.ID].Detail != "" })
		}
	}
	for _, p := range readers {
		h.until("each reader waits", func() bool { return h.statuses[p.ID].Detail != "" })
		contains(t, h.statuses[p.ID].Detail, fmt.Sprintf("waiting for a writer to the input file %q", p.Input))
	}

	for _, reader := range []Process{readers[0], readers[10]} {
		writer := h.shell("echo through")
		writer.Output = reader.Input
		h.expect(h.start(writer), model.Exited, 0)
		h.expect(reader, model.Exited, 0)
	}
	equal(t, h.output(readers[10]), "through\n")
	for _, p := range readers[3:10] {
		h.steer(p, model.Control{Kill: true})
		h.expect(p, model.CanceledBeforeStart, model.NoCode)
	}
}
