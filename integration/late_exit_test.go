package integration

import (
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestLostJobShowsTheExitCodeThatItsHostComesBackWith(t *testing.T) {
	f := newFarm(t, 1)
	open := f.gate()
	ends, goesOn := f.sh(`echo $$ >>ends; flock -s gate true; exit 7`), f.sh(idles)
	f.awaitWords("ends", 1)
	f.awaitWords("pids", 1)
	f.workers[0].Kill()
	open()
	f.awaitGone("ends")
	relax := f.loseWithin("2s")
	f.wantEnd(ends, model.HostLost)
	relax()

	f.workers[0].Start()
	rig.Eventually(t, "the late exit code", func() bool { return f.Job(ends).ExitCode != nil })
	if job := f.wantEnd(ends, model.HostLost); *job.ExitCode != 7 {
		t.Errorf("the exit code is %d", *job.ExitCode)
	}
	f.AwaitWorker("w1", model.WorkerOK)
	if job := f.wantEnd(goesOn, model.HostLost); job.ExitCode != nil {
		t.Errorf("the job that was killed when its host came back has the exit code %d", *job.ExitCode)
	}
}
