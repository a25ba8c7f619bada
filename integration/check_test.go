package integration

import (
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestCheckIsQuietOnABusyClusterAndFindsFaults(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	controllers := c.Controllers(3)
	w1, w2 := c.Worker("w1"), c.Worker("w2")
	d := newDesk(t, c, controllers[0])
	load := d.Submit("--array", "1-1000000", "--output", "/dev/null", "sleep", "0.1")
	for range 5 {
		// Only what a stalled controller cannot cause is sure to be absent.
		if found := d.findings(); strings.Contains(found, "tasks") || strings.Contains(found, "usage") {
			t.Fatalf("a healthy cluster has findings: %s", found)
		}
	}
	d.awaitFindings("")
	d.Must("job", "kill", load)
	d.AwaitEnd(load)

	frozen := w1.SupervisorPID()
	d.check(syscall.Kill(frozen, syscall.SIGSTOP))
	w2.Stop()
	controllers[2].Kill()
	d.AwaitWorker("w2", model.Unavail)
	d.awaitFindings("contact c3, contact w2, tasks w1, voters c3")

	d.check(syscall.Kill(frozen, syscall.SIGCONT))
	d.Must("worker", "drain", "w2")
	d.Must("cluster", "remove", "c3")
	d.awaitFindings("voters")
	if table := d.Run("cluster", "check"); table.Status != 1 || !strings.Contains(table.Stdout, "join another controller") {
		t.Errorf("cluster check: %v", table)
	}
}
