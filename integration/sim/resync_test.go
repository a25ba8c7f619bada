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
			script(t, 2, func(w *world) {
				w.boot(openPolicy(5*time.Minute), hostsOf(1, 22)...)
				h := w.hosts[0]
				var states []model.WorkerState
				watch := func(d time.Duration) {
					w.runUntil(d, func() bool {
						states = slices.Compact(append(states, w.stateOf(h)))
						used := int(w.raft.view.Host(h.name).Used.Get(model.Slots))
						w.expect(used == len(w.truth.live) && used >= len(w.truth.processes) && used <= 22,
							"%d slots are in use, for %d jobs with %d processes", used, len(w.truth.live), len(w.truth.processes))
						return false
					})
				}
				for range 60 {
					w.ask(admin, plainJob(admin, grinds), nil)
				}
				watch(2 * time.Second)
				w.expect(len(w.truth.live) == 22, "%d jobs run before the rejoin", len(w.truth.live))

				stale := staleCall(h)
				h.stopAgent(2 * time.Second)
				watch(1500 * time.Millisecond)
				h.cutUntil, h.refuses = w.now+path.silence, true // gossip gets through, and calls do not
				watch(path.silence + time.Second)
				expectRefused(w, stale)
				watch(time.Minute)

				w.expect(slices.Equal(states, path.states), "the worker was %v", states)
				w.expect(w.finished(), "work is left:%s", w.backlog())
				w.expectDone(60)
			})
		})
	}
}

// staleCall says, ahead of its agent's last, that the tasks that run have yet to start.
func staleCall(h *host) *call {
	request := *h.agent.call.request
	request.Sequence, request.Tasks = request.Sequence+1000, nil
	for _, p := range h.w.truth.processes {
		request.Tasks = append(request.Tasks, model.Status{ID: p.ID, Phase: model.Starting})
	}
	slices.SortFunc(request.Tasks, func(a, b model.Status) int { return a.ID.Compare(b.ID) })
	return &call{host: h, node: h.nodeID(), request: &request}
}

// expectRefused offers a stale call to the leader, and its report straight to the log.
func expectRefused(w *world, stale *call) {
	refusals, request := 0, stale.request
	count := func(err error) {
		w.expect(err != nil, "a stale report was taken")
		refusals++
	}
	w.raft.leader.sync(&visit{call: stale, answered: func(_ *model.SyncReply, err error) { count(err) }})
	report := &state.Report{Worker: request.Worker, Boot: request.Boot, Incarnation: request.Incarnation, Sequence: request.Sequence, Tasks: request.Tasks}
	w.raft.leader.propose(report, leader.TryOnce, func(outcome leader.Outcome) { count(outcome.Result.Err()) })
	w.await("both are answered", time.Second, func() bool { return refusals == 2 })
}

// Each of these leaves an ordinary job on two hosts to finish as if nothing had happened.
func TestJobsOutlastShortOutages(t *testing.T) {
	const timeout = 8 * time.Second
	running := func(w *world) {
		w.do(serveOn(2))
		w.awaitProcesses(2)
		w.runFor(time.Second + w.upTo(timeout))
	}
	for name, scenario := range map[string]func(*world){
		"a partition that ends just before worker_timeout": func(w *world) {
			running(w)
			w.hosts[0].cutOff(timeout-longestPause-50*time.Millisecond, true)
		},
		"a leader that stops with calls on hold": func(w *world) {
			running(w)
			w.raft.leader.stopSilently()
			w.raft.depose(time.Second)
		},
		"a long loss of quorum": func(w *world) {
			running(w)
			w.raft.leader.stepDown()
			w.raft.depose(10 * timeout)
		},
		"a lower worker_timeout": func(w *world) {
			running(w)
			w.applyPolicy(openPolicy(time.Second))
		},
		"a host that is away as the job is placed": func(w *world) {
			h := w.hosts[0]
			h.agent.hangUp()
			h.agent.dead, h.agent = true, nil
			w.runFor(50 * time.Millisecond)
			w.do(serveOn(2))
			w.awaitProcesses(1)
			w.hint(h, h.incarnation, true)
			w.await("it is found absent", time.Second, func() bool { return w.stateOf(h) == model.Unavail })
			h.startAgent(h.offer)
		},
	} {
		t.Run(name, func(t *testing.T) {
			script(t, 8, func(w *world) {
				w.boot(openPolicy(timeout), hostsOf(2, 1)...)
				w.runFor(2 * time.Second)
				scenario(w)
				w.expectDone(2)
			})
		})
	}
}

func TestARetryActsOnceThoughTheClockJumps(t *testing.T) {
	script(t, 1, func(w *world) {
		w.boot(openPolicy(time.Minute), hostsOf(1, 1)...)
		submit := &state.Once{ID: [16]byte{0: 1}, By: admin, Command: plainJob(admin, works)}
		for range 3 {
			w.raft.leader.propose(submit, leader.TryOnce, func(leader.Outcome) {})
			w.runFor(time.Second)
			jumpClock(w, w.raft.leader)
		}
		w.expectDone(1)
	})
}
