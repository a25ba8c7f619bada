package integration

import (
	"os"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// homeless is a farm whose w1 cannot launch a job with the option homeOutput.
func homeless(t *testing.T) *farm {
	f := newFarm(t, 2)
	f.check(os.Mkdir(f.path("home-w2"), 0o755))
	return f
}

const homeOutput = "--output=home-%h/%j_%a.out"

func TestRelaunchMovesAnArrayOffABadHost(t *testing.T) {
	f := homeless(t)
	id := f.sh(`echo $XCE_ATTEMPT >>attempts`, "--array", "1-300", homeOutput)
	if job := f.wantEnd(id, ""); job.Attempt != 1 || strings.Join(job.Hosts, " ") != "w2" {
		t.Errorf("the array ran on %v, with up to %d attempts", job.Hosts, job.Attempt)
	}
	f.wantWords("attempts", strings.TrimSpace(strings.Repeat("1 ", 300)))
	if shown := f.Must("worker", "show", "w1"); !strings.Contains(shown, "home-w1") || f.ShowWorker("w1").State != model.WorkerOK {
		t.Errorf("w1 should be OK, and name the cause:\n%s", shown)
	}
	if checked := f.Run("cluster", "check").String(); !strings.Contains(checked, "home-w1") {
		t.Errorf("the check should name the cause: %s", checked)
	}

	f.check(os.Mkdir(f.path("home-w1"), 0o755))
	rig.Eventually(t, "w1 to come back", func() bool { return f.wantEnd(f.Submit(homeOutput, "true"), "").Hosts[0] == "w1" })
	if worker := f.ShowWorker("w1"); worker.Reason != "" {
		t.Errorf("w1 still says %q", worker.Reason)
	}
}

func TestRelaunchWaitsForABusyHost(t *testing.T) {
	f := homeless(t)
	open := f.gate()
	f.AwaitState(f.Submit("--on", "w2", "--exclusive", "flock", "-s", "gate", "true"), model.Runs)
	var ids []string
	for range 5 {
		ids = append(ids, f.Submit(homeOutput, "true"))
	}
	for _, id := range ids {
		rig.Eventually(t, "job "+id+" to say why it waits", func() bool { return strings.Contains(f.Why(id).Detail, "it failed to launch on w1") })
	}
	open()
	for _, id := range ids {
		if job := f.wantEnd(id, ""); job.Attempt != 1 {
			t.Errorf("job %s ran as attempt %d", id, job.Attempt)
		}
	}
	if failed := f.ShowWorker("w1").FailedLaunches; len(failed) != 1 {
		t.Errorf("w1 lists %+v", failed)
	}
	f.wantEnd(f.Submit("--on", "w1", "true"), "")
}

func TestRelaunchKeepsAnAttachedJobsInput(t *testing.T) {
	f := homeless(t)
	result := f.WithStdin("hello").Run("job", "run", "--quiet", homeOutput, "cat")
	if result.Status != 0 || result.Stdout != "hello" || result.Stderr != "" {
		t.Errorf("the job should run as if w1 were not there: %s", result)
	}
	f.Refused(127, "no-such-command", "job", "run", "no-such-command")
}

func TestRelaunchGivesUpOnAnArrayThatWorksNowhere(t *testing.T) {
	f := newFarm(t, 3)
	job := f.wantEnd(f.Submit("--array", "1-200", "--retries", "3", "--output", "nowhere/out", "true"), model.LaunchFailed)
	if job.Array.Failed != 200 || job.Attempt != 1 || job.ExitCode == nil || *job.ExitCode < 126 || !strings.Contains(job.Detail, "nowhere") {
		t.Errorf("the array ended as:\n%s", f.Must("job", "show", job.ID))
	}
	for _, worker := range f.Workers() {
		if worker.State != model.WorkerOK || worker.Reason != "" {
			t.Errorf("%s is %s: %s", worker.Name, worker.State, worker.Reason)
		}
	}
}
