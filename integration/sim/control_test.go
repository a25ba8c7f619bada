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
var moments = map[string]func(sim *simulation, send func()){
	"before the job is placed": func(sim *simulation, send func()) {
		sim.do(&state.Drain{Worker: "w4"})
		sim.do(serveOn(4))
		send()
		sim.do(&state.Drain{Worker: "w4", Resume: true})
	},
	"before the order to start arrives": func(sim *simulation, send func()) {
		sim.hosts[0].pauseAgent(time.Second)
		sim.hosts[1].cutOff(time.Second, true)
		sim.do(serveOn(4))
		sim.await("it is placed", time.Second, func() bool { return len(sim.checker.live) == 1 })
		send()
		sim.expect(len(sim.hosts[0].supervisor.tasks)+len(sim.hosts[1].supervisor.tasks) == 0, "the order has arrived")
	},
	"during the launch": func(sim *simulation, send func()) {
		sim.sendCommand(admin, serveOn(4), nil)
		slow := sim.hosts[2].supervisor
		sim.await("it is starting", time.Second, func() bool { return len(slow.tasks) == 1 })
		launching := slow.tasks[0]
		launching.launchTime = time.Second
		send()
		sim.expect(launching.status.Phase == model.Starting, "the launch is over")
	},
	"in a partition": func(sim *simulation, send func()) {
		sim.do(serveOn(4))
		sim.awaitProcesses(4)
		sim.hosts[3].cutOff(time.Minute, sim.percent(50))
		sim.runFor(sim.upTo(30 * time.Second))
		send()
	},
	"just before a failover": func(sim *simulation, send func()) {
		sim.do(serveOn(4))
		sim.runFor(sim.upTo(10 * time.Millisecond))
		send()
		crashLeader(sim, sim.raft.leader)
	},
}

func TestNoControlIsLost(t *testing.T) {
	const usr1 = 10
	control := func(action model.Action) *state.Control {
		return &state.Control{Action: action, Targets: []model.Target{{Job: 1}}, Signal: usr1}
	}
	outcomes := map[model.Action]func(*simulation){
		model.ActionKill: func(sim *simulation) {
			job := sim.raft.view.Job(1)
			sim.expect(job.Finished() && job.Failed == 1 && len(sim.checker.processes) == 0, "%d processes outlive the kill", len(sim.checker.processes))
		},
		model.ActionStop: func(sim *simulation) {
			sim.expect(!slices.ContainsFunc(sim.checker.processes, func(p *task) bool { return !p.frozen }), "a process runs on")
			sim.do(control(model.ActionResume))
			sim.awaitProcesses(4)
			sim.expectDone(4)
		},
		model.ActionSignal: func(sim *simulation) {
			for _, p := range sim.checker.processes {
				sim.expect(p.signalled == 1, "task %s has had %d signals", p.ID, p.signalled)
			}
			sim.expect(len(sim.checker.processes) == 4, "%d processes run", len(sim.checker.processes))
			sim.expectDone(4)
		},
	}
	for moment, scenario := range moments {
		for action, outcome := range outcomes {
			t.Run(string(action)+" "+moment, func(t *testing.T) {
				script(t, 4, func(sim *simulation) {
					sim.boot(openPolicy(5*time.Minute), hostsOf(4, 1)...)
					sim.runFor(2 * time.Second)
					scenario(sim, func() {
						sim.sendCommand(admin, control(action), nil)
						sim.await("it is logged", time.Second, func() bool { return len(sim.checker.answers) == int(sim.requests) })
					})
					sim.runFor(time.Minute + settleTime)
					outcome(sim)
				})
			})
		}
	}
}
