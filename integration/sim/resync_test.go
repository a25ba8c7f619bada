package sim

import (
	"slices"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
)

// A 22-slot worker rejoins in the middle of 60 jobs. Whether its reconciling
// ends by a report or by a timeout, its usage is right at every step and all the jobs run.
func TestSlotsAreNeverFrozen(t *testing.T) {
	const ok, reconciling, unavail = model.WorkerOK, model.Reconciling, model.Unavail
	for name, path := range map[string]struct {
		silence time.Duration
		states  []model.WorkerState
	}{
		"by report":  {3 * time.Second, []model.WorkerState{ok, unavail, reconciling, ok}},
		"by timeout": {time.Minute, []model.WorkerState{ok, unavail, reconciling, unavail, ok}},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, 2, func(sim *simulation) {
				sim.boot(openPolicy(5*time.Minute), hostsOf(1, 22)...)
				h := sim.hosts[0]
				var states []model.WorkerState
				watch := func(d time.Duration) {
					sim.runUntil(d, func() bool {
						states = slices.Compact(append(states, sim.stateOf(h)))
						used := int(sim.raft.view.Host(h.name).Used.Get(model.Slots))
						sim.expect(used == len(sim.checker.live) && used >= len(sim.checker.processes) && used <= 22,
							"%d slots are in use, for %d jobs with %d processes", used, len(sim.checker.live), len(sim.checker.processes))
						return false
					})
				}
				for range 60 {
					sim.sendCommand(admin, plainJob(admin, grinds), nil)
				}
				watch(2 * time.Second)
				sim.expect(len(sim.checker.live) == 22, "%d jobs run before the rejoin", len(sim.checker.live))

				stale := staleCall(h)
				h.stopAgent(2 * time.Second)
				watch(1500 * time.Millisecond)
				h.cutUntil, h.refuses = sim.now+path.silence, true // gossip gets through, and calls do not
				watch(path.silence + time.Second)
				expectRefused(sim, stale)
				watch(time.Minute)

				sim.expect(slices.Equal(states, path.states), "the worker was %v", states)
				sim.expect(sim.finished(), "work is left:%s", sim.backlog())
				sim.expectDone(60)
			})
		})
	}
}

// staleCall says, ahead of its agent's last, that the tasks that run have yet to start.
func staleCall(h *host) *call {
	request := *h.agent.call.request
	request.Sequence, request.Tasks = request.Sequence+1000, nil
	for _, p := range h.sim.checker.processes {
		request.Tasks = append(request.Tasks, model.Status{ID: p.ID, Phase: model.Starting})
	}
	slices.SortFunc(request.Tasks, func(a, b model.Status) int { return a.ID.Compare(b.ID) })
	return &call{host: h, node: h.nodeID(), request: &request}
}

// expectRefused offers a stale call to the leader, and its report straight to the log.
func expectRefused(sim *simulation, stale *call) {
	refusals, request := 0, stale.request
	count := func(err error) {
		sim.expect(err != nil, "a stale report was taken")
		refusals++
	}
	sim.raft.leader.sync(&receivedCall{call: stale, answered: func(_ *model.SyncReply, err error) { count(err) }})
	report := &state.Report{Worker: request.Worker, Boot: request.Boot, Incarnation: request.Incarnation, Sequence: request.Sequence, Tasks: request.Tasks}
	sim.raft.leader.propose(report, leader.TryOnce, func(outcome leader.Outcome) { count(outcome.Result.Err()) })
	sim.await("both are answered", time.Second, func() bool { return refusals == 2 })
}

// Each of these leaves an ordinary job on two hosts to finish as if nothing had happened.
func TestJobsOutlastShortOutages(t *testing.T) {
	const timeout = 8 * time.Second
	running := func(sim *simulation) {
		sim.do(serveOn(2))
		sim.awaitProcesses(2)
		sim.runFor(time.Second + sim.upTo(timeout))
	}
	for name, scenario := range map[string]func(*simulation){
		"a partition that ends just before worker_timeout": func(sim *simulation) {
			running(sim)
			sim.hosts[0].cutOff(timeout-longestPause-50*time.Millisecond, true)
		},
		"a leader that stops with calls on hold": func(sim *simulation) {
			running(sim)
			sim.raft.leader.stopSilently()
			sim.raft.depose(time.Second)
		},
		"a long loss of quorum": func(sim *simulation) {
			running(sim)
			sim.raft.leader.stepDown()
			sim.raft.depose(10 * timeout)
		},
		"a lower worker_timeout": func(sim *simulation) {
			running(sim)
			sim.applyPolicy(openPolicy(time.Second))
		},
		"a host that is away as the job is placed": func(sim *simulation) {
			h := sim.hosts[0]
			h.agent.hangUp()
			h.agent.dead, h.agent = true, nil
			sim.runFor(50 * time.Millisecond)
			sim.do(serveOn(2))
			sim.awaitProcesses(1)
			sim.hint(h, h.incarnation, true)
			sim.await("it is found absent", time.Second, func() bool { return sim.stateOf(h) == model.Unavail })
			h.startAgent(h.offer)
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, 8, func(sim *simulation) {
				sim.boot(openPolicy(timeout), hostsOf(2, 1)...)
				sim.runFor(2 * time.Second)
				scenario(sim)
				sim.expectDone(2)
			})
		})
	}
}

func TestARetryActsOnceThoughTheClockJumps(t *testing.T) {
	script(t, 1, func(sim *simulation) {
		sim.boot(openPolicy(time.Minute), hostsOf(1, 1)...)
		submit := &state.Once{ID: [16]byte{0: 1}, By: admin, Command: plainJob(admin, works)}
		for range 3 {
			sim.raft.leader.propose(submit, leader.TryOnce, func(leader.Outcome) {})
			sim.runFor(time.Second)
			jumpClock(sim, sim.raft.leader)
		}
		sim.expectDone(1)
	})
}
