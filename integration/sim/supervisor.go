package sim

import (
	"slices"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// hostSupervisor keeps the promises of protocol.Hello and protocol.Orders.
// It stands for each of a host's supervisors in turn, and its tasks for their spool.
type hostSupervisor struct {
	host  *host
	link  *link
	lease time.Duration // on the boot clock
	tasks []*task
}

func (s *hostSupervisor) admit(l *link) protocol.Hello {
	s.link = l
	hello := protocol.Hello{Boot: s.host.bootID()}
	for _, t := range s.tasks {
		hello.Tasks = append(hello.Tasks, t.status)
	}
	return hello
}

func (s *hostSupervisor) find(id model.TaskID) *task {
	if i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.ID == id }); i >= 0 {
		return s.tasks[i]
	}
	return nil
}

func (s *hostSupervisor) obey(from *link, orders protocol.Orders, index uint64) {
	if s.link != from {
		return
	}
	if orders.Lease != 0 {
		s.enforceLease()
		s.lease = orders.Lease
		s.host.w.after((s.lease-s.host.bootClock())*1000/(1000+s.host.drift)+time.Microsecond, s.enforceLease)
	}
	for _, process := range orders.Start {
		if s.find(process.ID) == nil {
			s.start(process)
		}
	}
	for _, steer := range orders.Control {
		if t := s.find(steer.ID); t != nil {
			t.steer(steer.Control)
		}
	}
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool { return t.ended() && slices.Contains(orders.Forget, t.ID) })
	for _, t := range s.tasks {
		if !t.ended() {
			s.host.w.truth.steered(t, index)
		}
	}
}

func (s *hostSupervisor) start(process protocol.Process) {
	t := &task{Process: process, w: s.host.w, host: s.host}
	s.tasks = append(s.tasks, t)
	t.doomed = t.Leased && s.host.bootClock() >= s.lease
	t.publish(model.Status{Phase: model.Starting})
	t.launchAt = t.w.now + t.w.latency()
	if t.w.mishap("slow launch", s.host.name, 1) {
		t.launchAt += t.w.upTo(3 * time.Second)
	}
	t.step()
}

func (s *hostSupervisor) enforceLease() {
	if s.lease == 0 || s.host.bootClock() < s.lease {
		return
	}
	s.lease = 0
	for _, t := range s.tasks {
		if t.Leased && !t.ended() {
			s.host.w.tally.seen["tasks whose lease ran out"]++
			t.doomed = true
			t.wake(t.w.latency())
		}
	}
}

// die kills the tasks. The next supervisor knows only those that the spool has.
func (s *hostSupervisor) die() {
	if l := s.link; l != nil {
		l.agent.after(s.host.w.latency(), l.agent.reconnect)
	}
	s.link, s.lease = nil, 0
	s.host.w.truth.struck(s.host)
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		marked := t.status.Phase != model.Starting
		if !t.ended() {
			t.end(model.Lost, model.NoCode)
		}
		return !marked
	})
}

// loseUnsyncedWrites is what a power cut does to the spool.
func (s *hostSupervisor) loseUnsyncedWrites() {
	w := s.host.w
	s.tasks = slices.DeleteFunc(s.tasks, func(*task) bool { return w.percent(40) })
	for _, t := range s.tasks {
		if w.percent(30) {
			t.status = model.Status{ID: t.ID, Phase: model.Ended, Outcome: model.Lost, Code: model.NoCode}
		}
	}
}
