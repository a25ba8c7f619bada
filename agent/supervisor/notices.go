package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"xce/agent/supervisor/isolate"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// noticeTimeout is how long a hung error file may delay the report of a task's end.
const noticeTimeout = 2 * time.Second

// notices are the lines that Slurm's daemon adds to a task's standard error, and that scripts look for.
type notices struct {
	protocol.Slurm
	user    protocol.User
	path    string // of the task's error file
	writing sync.WaitGroup
}

func noticesOf(p *protocol.Process) *notices {
	if p.Slurm == nil {
		return nil
	}
	return &notices{Slurm: *p.Slurm, user: p.User, path: cmp.Or(p.Error, p.Output, os.DevNull)}
}

var causeSuffixes = map[model.KillCause]string{
	model.ByTimeLimit: " DUE TO TIME LIMIT", model.ByRequeue: " DUE TO JOB REQUEUE", model.ByPreemption: " DUE TO PREEMPTION",
	model.ByHostLoss: " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
}

func (t *task) writeKillNotice(cause model.KillCause) {
	n, now := t.notices, time.Now()
	subject := fmt.Sprintf("STEP %d.%d", n.Job, n.Step)
	if n.Batch {
		subject = fmt.Sprintf("JOB %d", n.Job)
	}
	t.writeNotice(func() string { // the first use of the time zone reads a file
		return fmt.Sprintf("*** %s ON %s CANCELLED AT %s%s ***", subject, n.Host, now.Format("2006-01-02T15:04:05"), causeSuffixes[cause])
	})
}

// finishNotices writes the line about processes that were killed for memory, and waits for the lines that go to a file.
func (t *task) finishNotices(usage isolate.Usage) {
	n := t.notices
	if n == nil {
		return
	}
	if usage.OverMemory != "" {
		step := fmt.Sprint(n.Step)
		if n.Batch {
			step = "batch"
		}
		t.writeNotice(func() string {
			return fmt.Sprintf("Detected %d oom-kill event(s) in StepId=%d.%s. Some of your processes may have been killed by the cgroup out-of-memory handler.",
				max(usage.OOMKills, 1), n.Job, step)
		})
	}
	n.writing.Wait()
}

// writeNotice writes a line in the background. A line that cannot be written is dropped.
func (t *task) writeNotice(message func() string) {
	line := func() string { return "slurmstepd: error: " + message() }
	switch n := t.notices; {
	case t.stream != nil:
		t.stream.AddLine(line)
	case n.path != os.DevNull:
		n.writing.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), noticeTimeout)
			defer cancel()
			_ = t.s.spawners.Append(ctx, n.user, n.path, []byte(line()+"\n"))
		})
	}
}
