package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// script runs a scenario that injects its own faults and no others, with
// several seeds for the timing. Every promise is checked as in any other run.
func script(t *testing.T, seeds uint64, scenario func(*world)) {
	t.Helper()
	for seed := range seeds {
		w := newSimulation(seed, options{checkEvery: 8})
		if w.runScript(func() { scenario(w) }) == nil {
			continue
		}
		var trace strings.Builder
		w = newSimulation(seed, options{checkEvery: 8, trace: &trace})
		err := w.runScript(func() { scenario(w) })
		t.Fatalf("seed %d: %v\n%s", seed, err, &trace)
	}
}

func hostsOf(count int, slots int64) []model.Offer {
	return slices.Repeat([]model.Offer{{Capacity: model.Amounts{{Name: model.Slots, N: slots}}}}, count)
}

// serveOn is a job that runs on the given number of hosts until it is ended.
func serveOn(hosts int32) *state.Submit {
	submit := plainJob(admin, serves)
	submit.Spec.Request.Hosts, submit.Spec.Request.Tasks, submit.Spec.Spread = hosts, hosts, model.EachHost
	return submit
}

// do sends a command, and waits until it is acknowledged.
func (w *world) do(command state.Command) {
	var answer *state.Result
	w.ask(admin, command, func(result state.Result) { answer = &result })
	w.await("it is answered", time.Minute, func() bool { return answer != nil })
	w.expect(answer.Refusal == nil && answer.Skipped == nil, "%s: %s", brief{command}, brief{answer})
}

func (w *world) expect(holds bool, format string, args ...any) {
	if !holds {
		w.fail("the scenario", format, args...)
	}
}

func (w *world) awaitProcesses(n int) {
	w.await(fmt.Sprint(n, " processes run"), time.Minute, func() bool { return len(w.truth.processes) == n })
}

// expectDone lets all work finish, which must have taken the given number of processes and lost nothing.
func (w *world) expectDone(processes int) {
	w.finish()
	for job := range w.raft.view.Jobs(0) {
		w.expect(job.Failed == 0, "job %d has failed", job.ID)
	}
	w.expect(len(w.truth.everStarted) == processes, "%d processes ran, not %d", len(w.truth.everStarted), processes)
}
