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
func script(t *testing.T, seeds uint64, scenario func(*simulation)) {
	t.Helper()
	for seed := range seeds {
		sim := newSimulation(seed, options{checkEvery: 8})
		if sim.runScript(func() { scenario(sim) }) == nil {
			continue
		}
		var trace strings.Builder
		sim = newSimulation(seed, options{checkEvery: 8, trace: &trace})
		err := sim.runScript(func() { scenario(sim) })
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
func (sim *simulation) do(command state.Command) {
	var answer *state.Result
	sim.sendCommand(admin, command, func(result state.Result) { answer = &result })
	sim.await("it is answered", time.Minute, func() bool { return answer != nil })
	sim.expect(answer.Refusal == nil && answer.Skipped == nil, "%s: %s", compact{command}, compact{answer})
}

func (sim *simulation) expect(holds bool, format string, args ...any) {
	if !holds {
		sim.fail("the scenario", format, args...)
	}
}

func (sim *simulation) awaitProcesses(n int) {
	sim.await(fmt.Sprint(n, " processes run"), time.Minute, func() bool { return len(sim.checker.processes) == n })
}

// expectDone lets all work finish, which must have taken the given number of processes and lost nothing.
func (sim *simulation) expectDone(processes int) {
	sim.finish()
	for job := range sim.raft.view.Jobs(0) {
		sim.expect(job.Failed == 0, "job %d has failed", job.ID)
	}
	sim.expect(len(sim.checker.everStarted) == processes, "%d processes ran, not %d", len(sim.checker.everStarted), processes)
}
