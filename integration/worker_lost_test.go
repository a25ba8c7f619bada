package integration

import (
	"strconv"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/integration/rig"
)

// In these tests a paused agent stands for a host that is cut off: its
// supervisor and its tasks run on, and the leader hears nothing.

func TestWorkerThatReturnsKillsAnExpiredJobBeforeItsGPUsServeTheNext(t *testing.T) {
	f := newFarm(t, 1, "--resource", "gpu=2")
	old := f.sh(`exec 9>gpus; flock 9; `+idles, "--resource", "gpu=2")
	f.awaitWords("pids", 1)

	f.workers[0].Kill() // a paused agent would find the kill in its socket
	f.Must("job", "kill", old)
	f.Apply("settings: {worker_timeout: 1s, keep_finished: 1s}")
	rig.Eventually(t, "the job's record to expire", func() bool { return len(f.Jobs("--all")) == 0 })
	f.Apply("settings: {worker_timeout: 5m}")
	next := f.sh(`flock -n gpus printenv CUDA_VISIBLE_DEVICES >given`, "--resource", "gpu=2")
	f.wantLiving("pids", 1)

	f.workers[0].Start()
	f.wantEnd(next, "")
	f.wantWords("given", "0,1")
	f.wantLiving("pids", 0)
}

// aloneOrSaysSo notes each start, and any other attempt that still has a process.
const aloneOrSaysSo = `exec 9>>lock; flock -n 9 || echo overlap >>starts; echo $XCE_ATTEMPT@$XCE_HOST >>starts; `

func TestWorkerThatIsLostGivesUpARerunnableJobBeforeItMoves(t *testing.T) {
	f := newFarm(t, 1)
	relax := f.loseWithin("5s") // which is the lease too
	id := f.sh(aloneOrSaysSo+`[ $XCE_HOST = w2 ] || { trap "" TERM; `+leavesChildren+`wait; }`, "--rerunnable")
	f.awaitWords("pids", 3)
	f.workers[0].Pause()
	f.addWorker()

	f.wantEnd(id, "")
	f.wantLiving("pids", 0)
	relax()
	f.workers[0].Unpause()
	f.wantEnd(f.Submit("--on", "w1", "true"), "")
	f.wantWords("starts", "1@w1 2@w2")
}

func TestWorkerThatIsLostTakesAnOrdinaryJobWithIt(t *testing.T) {
	f := newFarm(t, 1)
	id := f.sh(aloneOrSaysSo+`[ $XCE_ATTEMPT = 2 ] || { `+idles+`; }`, "--retries", "3")
	f.awaitWords("pids", 1)
	f.addWorker()

	f.workers[0].Pause()
	relax := f.loseWithin("1s")
	f.wantEnd(id, model.HostLost)
	relax()
	f.Refused(1, "--force", "job", "requeue", id)
	f.wantLiving("pids", 1)

	f.workers[0].Unpause()
	f.wantEnd(f.Submit("--on", "w1", "true"), "")
	f.wantLiving("pids", 0)
	f.wantEnd(id, model.HostLost)
	f.wantWords("starts", "1@w1")

	f.Must("worker", "drain", "w1")
	f.Must("job", "requeue", id) // now that its end is confirmed
	f.wantEnd(id, "")
	f.wantWords("starts", "1@w1 2@w2")
}

func TestWorkerOutOfContactYieldsItsJobOnlyToForce(t *testing.T) {
	f := newFarm(t, 1)
	id := f.sh(aloneOrSaysSo + `[ $XCE_ATTEMPT = 2 ] || { ` + idles + `; }`)
	f.awaitWords("pids", 1)
	f.addWorker()

	f.workers[0].Stop()
	f.AwaitWorker("w1", model.Unavail)
	f.Refused(1, "may still be running on w1", "job", "requeue", id)
	f.Must("job", "requeue", "--force", id)
	f.wantEnd(id, "")
	f.wantWords("starts", "1@w1 2@w2 overlap") // the price of force

	f.workers[0].Start()
	f.awaitGone("pids")
	f.wantEnd(id, "")
	f.AwaitIdle()
}

func TestWorkerEndsARequeuedJobBeforeItStartsAgain(t *testing.T) {
	f := newFarm(t, 1)
	f.Apply("settings: {kill_grace: 1s}")
	id := f.sh(aloneOrSaysSo + `echo attempt$XCE_ATTEMPT; [ $XCE_ATTEMPT = 2 ] || { trap "" TERM; ` + idles + `; }`)
	f.awaitWords("pids", 1)
	f.Must("job", "requeue", id)
	f.wantEnd(id, "")
	f.wantWords("starts", "1@w1 2@w1")
	f.wantWords("xce-"+id+".out", "attempt1 attempt2")
}

func TestWorkerRetriesAFailedJobEverLater(t *testing.T) {
	f := newFarm(t, 1)
	hopeless := f.sh(`date +%s%N >>times; exit 5`, "--retries", "2")
	lucky := f.sh(`[ $XCE_ATTEMPT = 2 ]`, "--retries", "5")
	if job := f.wantEnd(lucky, ""); job.Attempt != 2 {
		t.Errorf("it succeeded in attempt %d", job.Attempt)
	}
	f.wantFailure(hopeless, 5)

	var starts []time.Duration
	for _, word := range f.words("times") {
		at, err := strconv.ParseInt(word, 10, 64)
		f.check(err)
		starts = append(starts, time.Duration(at))
	}
	if len(starts) != 3 || starts[1]-starts[0] < time.Second || starts[2]-starts[1] < 2*time.Second {
		t.Errorf("want three starts, at least 1s and 2s apart: %v", starts)
	}
}
