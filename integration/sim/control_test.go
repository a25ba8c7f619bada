package sim

import (
	"slices"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// The moments at which a control for a four-host job could be lost. Each calls
// send, which returns once the control is in the log.
var moments = map[string]func(w *world, send func()){
	"before the job is placed": func(w *world, send func()) {
		w.do(&state.Drain{Worker: "w4"})
		w.do(serveOn(4))
		send()
		w.do(&state.Drain{Worker: "w4", Resume: true})
	},
	"before the order to start arrives": func(w *world, send func()) {
		w.hosts[0].pauseAgent(time.Second)
		w.hosts[1].cutOff(time.Second, true)
		w.do(serveOn(4))
		w.await("it is placed", time.Second, func() bool { return len(w.truth.live) == 1 })
		send()
		w.expect(len(w.hosts[0].supervisor.tasks)+len(w.hosts[1].supervisor.tasks) == 0, "the order has arrived")
	},
	"during the launch": func(w *world, send func()) {
		w.ask(admin, serveOn(4), nil)
		slow := w.hosts[2].supervisor
		w.await("it is starting", time.Second, func() bool { return len(slow.tasks) == 1 })
		launching := slow.tasks[0]
		launching.launchTime = time.Second
		send()
		w.expect(launching.status.Phase == model.Starting, "the launch is over")
	},
	"in a partition": func(w *world, send func()) {
		w.do(serveOn(4))
		w.awaitProcesses(4)
		w.hosts[3].cutOff(time.Minute, w.percent(50))
		w.runFor(w.upTo(30 * time.Second))
		send()
	},
	"just before a failover": func(w *world, send func()) {
		w.do(serveOn(4))
		w.runFor(w.upTo(10 * time.Millisecond))
		send()
		crashLeader(w, w.raft.leader)
	},
}

func TestNoControlIsLost(t *testing.T) {
	const usr1 = 10
	control := func(action model.Action) *state.Control {
		return &state.Control{Action: action, Targets: []model.Target{{Job: 1}}, Signal: usr1}
	}
	outcomes := map[model.Action]func(*world){
		model.ActionKill: func(w *world) {
			job := w.raft.view.Job(1)
			w.expect(job.Finished() && job.Failed == 1 && len(w.truth.processes) == 0, "%d processes outlive the kill", len(w.truth.processes))
		},
		model.ActionStop: func(w *world) {
			w.expect(!slices.ContainsFunc(w.truth.processes, func(p *task) bool { return !p.frozen }), "a process runs on")
			w.do(control(model.ActionResume))
			w.awaitProcesses(4)
			w.expectDone(4)
		},
		model.ActionSignal: func(w *world) {
			for _, p := range w.truth.processes {
				w.expect(p.signalled == 1, "task %s has had %d signals", p.ID, p.signalled)
			}
			w.expect(len(w.truth.processes) == 4, "%d processes run", len(w.truth.processes))
			w.expectDone(4)
		},
	}
	for moment, scenario := range moments {
		for action, outcome := range outcomes {
			t.Run(string(action)+" "+moment, func(t *testing.T) {
				script(t, 4, func(w *world) {
					w.boot(openPolicy(5*time.Minute), hostsOf(4, 1)...)
					w.runFor(2 * time.Second)
					scenario(w, func() {
						w.ask(admin, control(action), nil)
						w.await("it is logged", time.Second, func() bool { return len(w.truth.answers) == int(w.requests) })
					})
					w.runFor(time.Minute + settleTime)
					outcome(w)
				})
			})
		}
	}
}
