package sim

import (
	"slices"
	"time"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	workercore "xce/agent/worker/core"
	"xce/fsm/model"
)

const (
	hookTimeout = 2 * time.Second
	// runVariable tells a modelled hook which run it is for. A real hook gets only the job and the attempt.
	runVariable = "SIM_RUN"
)

// newHooks chooses the programs that a host's site has configured.
func (sim *simulation) newHooks() (hooks workercore.Hooks) {
	if sim.sometimes("prolog and epilog") {
		hooks.Prolog, hooks.Epilog, hooks.Timeout = "prolog", "epilog", hookTimeout
	}
	if sim.sometimes("health check") {
		hooks.HealthCheck, hooks.HealthTimeout, hooks.HealthInterval = "health check", hookTimeout, 5*time.Second
	}
	return hooks
}

// hookHistory is what a host's hooks have really done for one run.
type hookHistory struct {
	run                                    model.RunID
	boots                                  int // the host's count when it was assigned the hooks
	prologBegan, prologPassed, epilogBegan bool
}

// noteHookCommands begins the history of each run that is assigned its hooks, and checks that of each that is forgotten.
func (h *host) noteHookCommands(commands *protocol.Commands) {
	for _, p := range commands.Start {
		if key := p.ID.Run.String(); p.Hooks != nil {
			p.Hooks.Env = append(p.Hooks.Env, runVariable+"="+key)
			if h.hookHistory[key] == nil {
				h.hookHistory[key] = &hookHistory{run: p.ID.Run, boots: h.boots}
			}
		}
	}
	for _, id := range commands.Forget {
		if past := h.hookHistory[id.Run.String()]; id.Step == model.HookStep && past != nil && past.prologBegan && !past.epilogBegan && past.boots == h.boots {
			h.sim.fail(hooksRun, "%s forgets run %s, which had a prolog and no epilog", h.name, id.Run)
		}
	}
}

// checkHooksAllow checks a job's process, as it starts, against the hooks of all its run's hosts.
func (h *host) checkHooksAllow(p *task) {
	for _, name := range h.sim.checker.attemptOf(p).Hosts() {
		other := h.sim.host(name)
		if past := other.hookHistory[p.ID.Run.String()]; other.hooks.Prolog != "" && (past == nil || !past.prologPassed) {
			h.sim.fail(hooksRun, "task %s starts before the prolog of %s has passed", p.ID, name)
		} else if other == h && past != nil && past.epilogBegan {
			h.sim.fail(hooksRun, "task %s starts after the epilog of %s", p.ID, name)
		}
	}
}

// hookBegan checks a prolog or an epilog as it starts.
func (h *host) hookBegan(name string, past *hookHistory) {
	switch name {
	case "prolog":
		if past.prologBegan {
			h.sim.fail(hooksRun, "the prolog of run %s starts again on %s", past.run, h.name)
		}
		past.prologBegan = true
	case "epilog":
		if slices.ContainsFunc(h.sim.checker.processes, func(p *task) bool { return p.host == h && p.ID.Run == past.run }) {
			h.sim.fail(hooksRun, "the epilog of run %s starts on %s while a task of the run lives", past.run, h.name)
		}
		past.epilogBegan = true
	}
}

// runHook models a prolog, an epilog or a health check. One that hangs ignores SIGTERM.
func (s *hostSupervisor) runHook(p *protocol.Process) {
	h, sim, name := s.host, s.host.sim, p.Args[0]
	s.after(sim.latency(), func() {
		past := h.hookHistory[getenv(p, runVariable)]
		sim.stats.seen["runs of the "+name]++
		sim.logf(h.name, "the %s starts: %s", name, getenv(p, runVariable))
		h.hookBegan(name, past)
		s.step(core.Started{ID: p.ID})
		if sim.maybeFault(name+" hangs", h.name, 16) {
			return
		}
		s.after(sim.upTo(pick(sim, 10*time.Millisecond, time.Second)), func() {
			exit := core.Exited{ID: p.ID}
			if sim.maybeFault(name+" fails", h.name, 4) {
				exit.Code = 1
			} else if name == "prolog" {
				past.prologPassed = true
			}
			s.step(exit)
		})
	})
}

// checkHealth asks the supervisor for a health check. The request fails if the supervisor dies first.
func (a *agent) checkHealth(check protocol.Check) {
	s := a.host.supervisor
	answer := func(result workercore.HealthChecked) {
		a.after(a.sim.latency()/8, func() {
			if result.Err == nil {
				a.healthy = result.Fault == ""
			}
			a.step(result)
		})
	}
	s.checkWaiters = append(s.checkWaiters, answer)
	s.step(core.CheckRequested{Check: check})
}

func (s *hostSupervisor) answerChecks(result workercore.HealthChecked) {
	for _, answer := range s.checkWaiters {
		answer(result)
	}
	s.checkWaiters = nil
}

// checkHealthIsOffered checks that the open call has the health check's latest result, so that its reply assumes no other.
func (a *agent) checkHealthIsOffered() {
	if a.call != nil && a.healthy != (a.call.request.Offer.HealthError == "") {
		a.sim.fail(hooksRun, "%s is healthy: %t, and its open call says %q", a.host.name, a.healthy, a.call.request.Offer.HealthError)
	}
}

const hooksRun promise = "hooks (prologs before a job, epilogs after it, health as last checked)"
