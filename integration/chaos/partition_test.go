//go:build full

package chaos

import (
	"slices"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestPartitionedWorkerKillsAnExpiredJobBeforeItsGPUsServeTheNext(t *testing.T) {
	s := newSite(t)
	c1, w1 := s.addController("c1"), s.addWorker("w1", "--resource", "gpu=2")
	old := c1.Submit("--resource", "gpu=2", "sh", "-c", `trap "" TERM; exec flock gpus.lock sleep 7200`)
	holdsGPUs := func() bool { return slices.Contains(liveTasks(t, s.Work), "gpus.lock") }
	rig.Eventually(t, "the job to take its GPUs", holdsGPUs)

	heal := s.isolate(w1.net)
	c1.Must("job", "kill", old)
	c1.Apply("settings: {worker_timeout: 2s, keep_finished: 1s}")
	rig.Eventually(t, "the job's record to expire", func() bool { return len(c1.Jobs("--all")) == 0 })
	c1.Apply("settings: {keep_finished: 1d}")
	next := c1.Submit("--resource", "gpu=2", "flock", "-n", "gpus.lock", "printenv", "CUDA_VISIBLE_DEVICES")
	if !holdsGPUs() {
		t.Fatal("the kill got through the partition")
	}

	heal()
	if job := c1.AwaitEnd(next); job.State != model.Done {
		t.Fatalf("the next job found its GPUs in use: %+v", job)
	}
	if got := c1.Must("job", "logs", next); got != "0,1" {
		t.Errorf("the next job was given the GPUs %q", got)
	}
	c1.AwaitIdle()
}
