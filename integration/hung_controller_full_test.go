//go:build full

package integration

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestFollowerWithAHungDiskObeysKillsAndKeepsItsLeases(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	disk := c.Disk()
	c2, c1 := c.Controller("c2"), c.Controller("c1") // c2 leads first, and c1 wins the next election by its name
	hung := c.Add(rig.Spec{
		Name:   "c3",
		Flags:  []string{"--slots", "3", "--data-dir", filepath.Join(disk.Dir, "data"), "--log-level", "debug"},
		Prefix: rig.Shell("exec 2>" + rig.Quote(filepath.Join(disk.Dir, "log"))),
	})
	defer disk.Thaw()
	const workerTimeout = 15 * time.Second
	c1.Apply("settings: {worker_timeout: " + workerTimeout.String() + "}")
	start := func(name string) (id string, pid int) {
		id = c1.Submit("--rerunnable", "sh", "-c", "echo $$ >"+name+"; exec sleep 600")
		rig.Eventually(t, name+" to start", func() bool {
			text, _ := os.ReadFile(filepath.Join(c.Work, name))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid != 0
		})
		return id, pid
	}
	first, firstPID := start("first")
	second, secondPID := start("second")
	kept, keptPID := start("kept")

	disk.Freeze()
	hung.Must("job", "kill", first)
	rig.Eventually(t, "the first job to die", func() bool { return !rig.Alive(firstPID) })

	// Its Raft cannot store the next term, so it never hears who leads that.
	rig.Eventually(t, "c1 to lead", func() bool {
		c2.Restart()
		return c.Leader().Name == c1.Name
	})
	failedOver := time.Now()
	hung.Must("job", "kill", second)
	rig.Eventually(t, "the second job to die", func() bool { return !rig.Alive(secondPID) })

	if got := c2.Run("cluster", "check", "--timeout", "80s"); got.Status != 1 || !strings.Contains(got.Stdout, "the disk hangs") {
		t.Errorf("the check gave %v", got)
	}
	rig.Eventually(t, "the old leader's last lease to run out", func() bool { return time.Since(failedOver) > workerTimeout })
	if job := c2.Job(kept); job.State != model.Runs || job.Attempt != 1 || !rig.Alive(keptPID) {
		t.Errorf("the job that was left alone is %s, in attempt %d", job.State, job.Attempt)
	}
	disk.Thaw()
	c2.AwaitEnd(second)
}
