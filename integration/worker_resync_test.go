package integration

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestWorkerOfTwentyTwoSlotsFinishesSixtyJobsAfterRejoining(t *testing.T) {
	for _, c := range []struct {
		name string
		away func(*farm, *rig.Node) (back func())
		lost int
	}{
		{"restarted", func(_ *farm, w *rig.Node) func() { w.Kill(); return w.Start }, 0},
		{"paused until UNAVAIL", func(f *farm, w *rig.Node) func() {
			w.Pause()
			f.AwaitWorker(w.Name, model.Unavail)
			return w.Unpause
		}, 0},
		{"paused past worker_timeout", func(f *farm, w *rig.Node) func() {
			w.Pause()
			defer f.loseWithin("1s")()
			f.wantEnd("1", model.HostLost)
			return w.Unpause
		}, 22},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFarm(t, 1, "--slots", "22")
			open := f.gate()
			command := `sh -c 'echo $XCE_JOB_ID >>starts; echo $$ >>pids; exec flock -s gate true'` + "\n"
			ids := strings.Fields(f.WithStdin(strings.Repeat(command, 60)).Submit("--from", "-"))
			f.awaitWords("pids", 22)

			back := c.away(f, f.workers[0])
			open()
			f.awaitGone("pids")
			f.wantSlotsUsed("w1", int64(22-c.lost))
			back()

			f.Run(append([]string{"job", "wait"}, ids...)...)
			got, want := map[string]int{"host-lost": 0}, map[string]int{"": 60 - c.lost, "host-lost": c.lost}
			for _, job := range f.Jobs("--state", "DONE,EXIT") {
				got[job.Reason]++
			}
			if !maps.Equal(got, want) {
				t.Errorf("the jobs ended as %v, want %v", got, want)
			}
			f.wantWords("starts", strings.Join(slices.Sorted(slices.Values(ids)), " "))
			f.AwaitWorker("w1", model.WorkerOK)
			f.wantSlotsUsed("w1", 0)
		})
	}
}

func TestWorkerReportsExitsFromItsAbsenceAndAdoptsTheRest(t *testing.T) {
	f := newFarm(t, 1)
	open := f.gate()
	exits := f.sh(`echo $$ >>exits; flock -s gate true; exit 7`)
	stays := f.sh(leavesChildren + "wait")
	f.awaitWords("exits", 1)
	f.awaitWords("pids", 3)

	f.workers[0].Kill()
	open()
	f.awaitGone("exits")
	f.workers[0].Start()
	f.wantFailure(exits, 7)
	f.wantLiving("pids", 3)
	f.wantSlotsUsed("w1", 1)

	f.Must("job", "kill", stays)
	f.wantEnd(stays, model.Killed)
	f.wantLiving("pids", 0)

	f.workers[0].Restart()
	f.wantEnd(f.Submit("true"), "")
	if len(f.words("exits")) != 1 || len(f.words("pids")) != 3 {
		t.Errorf("finished work ran again: %v, %v", f.words("exits"), f.words("pids"))
	}
}

func TestWorkerLeavesNoChildOfAJobThatEndsAfterARestart(t *testing.T) {
	f := newFarm(t, 1)
	open := f.gate()
	id := f.sh(leavesChildren + "flock -s gate true")
	f.awaitWords("pids", 3)
	f.workers[0].Restart()
	f.wantLiving("pids", 3)
	open()
	f.wantEnd(id, "")
	f.wantLiving("pids", 0)
}

func TestWorkerLosesItsJobsAtOnceWhenItReboots(t *testing.T) {
	f := newFarm(t, 1)
	w1 := f.workers[0]
	ordinary := f.sh(idles)
	rerunnable := f.sh(`[ $XCE_ATTEMPT = 2 ] || { `+idles+`; }`, "--rerunnable")
	f.awaitWords("pids", 2)

	w1.Kill()
	f.killSupervisor(w1)
	f.awaitGone("pids")
	f.check(os.Remove(filepath.Join(w1.DataDir, "worker", "spool")))
	w1.Start()

	f.wantEnd(ordinary, model.HostLost) // worker_timeout is longer than the test's patience
	f.wantEnd(rerunnable, "")
	if starts := f.words("pids"); len(starts) != 2 {
		t.Errorf("the ordinary job started again: %v", starts)
	}
	f.wantSlotsUsed("w1", 0)
}

func TestWorkerClearsUpAfterAKilledSupervisor(t *testing.T) {
	f := newFarm(t, 1)
	id := f.sh(leavesChildren + "wait")
	f.awaitWords("pids", 3)
	f.killSupervisor(f.workers[0])
	if job := f.wantEnd(id, model.HostLost); !strings.Contains(job.Detail, "supervisor") {
		t.Errorf("the detail is %q", job.Detail)
	}
	f.wantLiving("pids", 0)
	f.wantEnd(f.Submit("true"), "")
}

func TestWorkerOutlastsAnOutageOfTheControllers(t *testing.T) {
	f := newFarm(t, 1, "--slots", "2")
	open := f.gate()
	stays, exits := f.sh(idles), f.sh(`echo $$ >>exits; flock -s gate true; exit 3`)
	next := f.Submit("true")
	f.awaitWords("exits", 1)
	f.awaitWords("pids", 1)
	f.loseWithin("5s") // as long as the worker takes to complain

	f.Kill()
	open()
	f.awaitGone("exits")
	rig.Eventually(t, "the worker to complain", func() bool { return strings.Contains(f.workers[0].Log(), "out of contact") })
	f.Start()

	f.wantFailure(exits, 3)
	f.wantEnd(next, "")
	f.AwaitState(stays, model.Runs)
	f.wantLiving("pids", 1)
}
