package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"xce/fsm/model"
)

func TestWorkerStaysOKWhenAJobCannotLaunch(t *testing.T) {
	f := newFarm(t, 1)
	f.Must("worker", "drain", "w1")
	f.check(os.Mkdir(f.path("no-dir"), 0o755))
	f.check(os.Mkdir(f.path("no-folder"), 0o755))
	ids := map[string]string{
		"no-dir":     f.Submit("--chdir", "no-dir", "true"),
		"no-folder":  f.Submit("--output", "no-folder/out", "true"),
		"no-command": f.Submit("--retries", "2", "no-command"),
	}
	f.check(os.Remove(f.path("no-dir")))
	f.check(os.Remove(f.path("no-folder")))
	f.Must("worker", "resume", "w1")

	for missing, id := range ids {
		if job := f.wantEnd(id, model.LaunchFailed); !strings.Contains(job.Detail, missing) || job.Attempt != 1 {
			t.Errorf("attempt %d ended with %q, which should name %s", job.Attempt, job.Detail, missing)
		}
	}
	f.wantEnd(f.Submit("true"), "")
	f.wantSlotsUsed("w1", 0)
}

func TestWorkerThatCannotWriteItsSpoolIsDrainedUntilItCan(t *testing.T) {
	f := newFarm(t, 1)
	// Permissions would not stop root, but a folder in the file's place does.
	spool := filepath.Join(f.workers[0].DataDir, "worker", "spool")
	f.check(os.Remove(spool))
	f.check(os.Mkdir(spool, 0o700))
	f.wantJobsToMoveOn("1-3", "spool", func() { f.check(os.Remove(spool)) })
}

// wantJobsToMoveOn expects w1 to be drained while it runs an array, and a new
// worker to finish that, though each element needs its one retry. After
// mend, w1 must come back by itself.
func (f *farm) wantJobsToMoveOn(indexes, cause string, mend func()) {
	id := f.sh(`[ $XCE_ATTEMPT = 2 ]`, "--array", indexes, "--retries", "1", "--output", os.DevNull)
	if worker := f.AwaitWorker("w1", model.Drained); !strings.Contains(worker.Reason, cause) {
		f.t.Errorf("w1 is drained for %q, not %q", worker.Reason, cause)
	}
	f.addWorker()
	f.wantEnd(id, "")
	f.AwaitIdle()

	mend()
	f.wantEnd(f.Submit("--on", "w1", "true"), "")
	f.AwaitWorker("w1", model.WorkerOK)
}
