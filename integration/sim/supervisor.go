package sim

import (
	"fmt"
	"slices"
	"time"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	workercore "xce/agent/worker/core"
	"xce/fsm/model"
)

// hostSupervisor drives a supervisor's real core, and carries its effects out on a
// model of the host. One value stands for each of a host's supervisors in turn.
type hostSupervisor struct {
	host  *host
	link  *link
	core  *core.Core
	spool spool
	tasks []*task // the jobs', until they are forgotten

	timers   map[model.TaskID]time.Duration
	events   []core.Event // queued until the effects of the current event are done
	stepping bool

	checkWaiters []func(workercore.HealthChecked)
}

func newSupervisor(h *host) *hostSupervisor {
	s := &hostSupervisor{host: h}
	s.spool.supervisor = s
	s.start()
	return s
}

func (s *hostSupervisor) start() {
	s.core, s.timers, s.tasks = core.New(), map[model.TaskID]time.Duration{}, nil
	s.spool.records = slices.Clone(s.spool.written)
	s.answerChecks(workercore.HealthChecked{Err: errReset})
	s.step(core.Recovered{Records: s.spool.written})
}

func (s *hostSupervisor) acceptAgent(l *link) protocol.Hello {
	s.link = l
	s.step(core.AgentConnected{Format: protocol.Format})
	return protocol.Hello{Boot: s.host.bootID(), Tasks: s.core.Statuses(), Format: protocol.Format, Fault: s.core.Fault()}
}

func (s *hostSupervisor) drop(l *link) {
	if s.link == l {
		s.link = nil
		s.step(core.AgentGone{})
	}
}

// find returns nil for any task but a job's.
func (s *hostSupervisor) find(id model.TaskID) *task {
	if i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.ID == id }); i >= 0 {
		return s.tasks[i]
	}
	return nil
}

func (s *hostSupervisor) receive(from *link, commands protocol.Commands, index uint64) {
	if s.link != from {
		return
	}
	s.host.noteHookCommands(&commands)
	s.step(core.CommandsReceived{Commands: &commands})
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		var known bool
		t.Control, known = s.core.Control(t.ID)
		return !known
	})
	for _, t := range s.tasks {
		if !t.ended() {
			s.host.sim.checker.checkObeyed(t, index)
			t.expectKill()
		}
	}
}

// step gives the core an event, and then those that its effects lead to.
func (s *hostSupervisor) step(event core.Event) {
	if s.events = append(s.events, event); s.stepping {
		return
	}
	s.stepping = true
	for ; len(s.events) > 0; s.events = s.events[1:] {
		for _, effect := range s.core.Step(s.host.bootClock(), s.events[0]) {
			s.execute(effect)
		}
	}
	if s.stepping = false; s.core.MayExit() {
		s.host.sim.stats.seen["idle supervisors that exited"]++
		s.start()
	}
}

// after calls do later, unless this supervisor has died or exited by then.
func (s *hostSupervisor) after(d time.Duration, do func()) {
	own := s.core
	s.host.sim.after(d, func() {
		if s.core == own {
			do()
		}
	})
}

// atBootTime is after for a time on the boot clock.
func (s *hostSupervisor) atBootTime(when time.Duration, do func()) {
	s.after(s.host.until(when), do)
}

func (s *hostSupervisor) execute(effect core.Effect) {
	switch e := effect.(type) {
	case core.Accepted:
		if e.Hooks == nil {
			s.tasks = append(s.tasks, &task{Process: *e.Process, sim: s.host.sim, host: s.host})
		}
	case core.StatusChanged:
		if s.host.sim.logf(s.host.name, "%s", compact{e.Status}); e.Status.ID.Step != model.HookStep {
			s.find(e.Status.ID).reported(e.Status)
		}
	case core.CheckFinished:
		s.answerChecks(workercore.HealthChecked{Fault: e.Fault})
	case core.FaultChanged:
		s.host.sim.logf(s.host.name, "its fault is %q", s.core.Fault())
	case core.UpdateReady:
		l := s.link
		s.after(s.host.sim.latency()/8, func() {
			if s.link == l {
				l.send(s.core.TakeUpdate())
			}
		})
	case core.WriteSpool:
		s.spool.write(e.Records)
	case core.Sample:
		s.step(core.Sampled{}) // what tasks use is not modelled
	case core.SetTimer:
		if s.timers[e.ID] = e.At; e.At != 0 {
			s.atBootTime(e.At, func() {
				if s.timers[e.ID] == e.At {
					s.step(core.Timer{ID: e.ID})
				}
			})
		}
	case core.SetLeaseAlarm:
		s.atBootTime(e.At, func() { s.step(core.LeaseAlarm{}) })
	case core.Launch:
		switch e.Purpose {
		case core.ForSelfTest:
			s.selfTest(e.ID)
		case core.ForHook:
			s.runHook(e.Process)
		default:
			s.find(e.ID).launch()
		}
	case core.CancelLaunch:
		if t := s.find(e.ID); t != nil {
			t.cancelLaunch()
		}
	case core.Signal:
		s.find(e.ID).signal(e.Signal)
	case core.Freeze:
		s.find(e.ID).freeze(e.Frozen)
	case core.Terminate:
		if t := s.find(e.ID); t != nil {
			t.terminate()
		}
	case core.Kill:
		if t := s.find(e.ID); t != nil {
			t.exit(codeKilled)
		} else {
			s.step(core.Exited{ID: e.ID, Code: codeKilled})
		}
	case core.ReadHandlers:
		s.step(core.HandlersRead{ID: e.ID, Caught: 1<<64 - 1})
	case core.Collect:
		gone := core.Collected{ID: e.ID}
		if t := s.find(e.ID); t != nil && t.overMemory {
			gone.OverMemory = "it overran its memory"
		}
		s.step(gone)
	default:
		panic(fmt.Sprintf("the effect %T is not modelled", e))
	}
}

func (s *hostSupervisor) selfTest(id model.TaskID) {
	s.after(s.host.sim.latency(), func() {
		if s.host.sim.maybeFault("host cannot launch", s.host.name, 2) {
			s.step(core.LaunchFailed{Status: core.Ended(id, model.HostFault, model.NoCode, "it still cannot launch")})
			return
		}
		s.step(core.Started{ID: id})
		s.step(core.Exited{ID: id})
	})
}

// die kills the tasks, and starts the next supervisor, which knows only what the spool has by then.
func (s *hostSupervisor) die(damage func(*spool)) {
	if l := s.link; l != nil {
		l.fail()
	}
	s.link = nil
	s.host.sim.checker.noteHostFailure(s.host)
	for _, t := range s.tasks {
		if !t.ended() {
			t.reported(core.Ended(t.ID, model.Lost, model.NoCode, ""))
		}
	}
	if damage != nil {
		damage(&s.spool)
	}
	s.start()
}
