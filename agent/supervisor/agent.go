package supervisor

import (
	"errors"
	"io"
	"log"
	"net"
	"syscall"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/socket"
	"xce/fsm/model"
)

// agent is the connection to the current agent. Commands from an earlier agent are ignored.
type agent struct {
	conn        *socket.Conn
	format      uint8
	updateReady notifier
}

// serveAgent applies a new agent's commands until it leaves or is replaced.
func (s *supervisor) serveAgent(conn *socket.Conn, format uint8) {
	a := &agent{conn: conn, format: min(format, protocol.Format), updateReady: newNotifier()}
	hello, ok := s.acceptAgent(a)
	if !ok {
		return
	}
	defer s.dropAgent(a)
	if conn.Send(hello) != nil {
		return
	}
	go s.sendUpdates(a)
	for last := new(protocol.Process); ; {
		commands := new(protocol.Commands)
		if err := conn.Receive(commands); err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) && !errors.Is(err, syscall.ECONNRESET) {
				log.Printf("refusing the agent's orders: %v", err)
			}
			return
		}
		for i := range commands.Start {
			p := &commands.Start[i]
			p.ShareTexts(last)
			last = &protocol.Process{Script: p.Script, Args: p.Args, Env: p.Env}
		}
		s.applyCommands(a, commands)
	}
}

func (s *supervisor) acceptAgent(a *agent) (protocol.Hello, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.core.Closing() {
		return protocol.Hello{}, false
	}
	if s.agent != nil {
		s.agent.conn.Close()
	}
	s.agent = a
	s.stepLocked(core.AgentConnected{Format: a.format})
	hello := protocol.Hello{Boot: s.boot, Tasks: model.StatusesFor(a.format, s.core.Statuses()), Unenforced: s.host.Unenforced}
	if a.format >= model.Format2 {
		jobs := s.host.Capacity.ForJobs()
		hello.Format, hello.Fault = a.format, s.core.Fault()
		hello.Topology, hello.CanDenyDevices = s.host.Topology, s.host.CanDenyDevices
		hello.Capacity = model.AmountsOf(map[string]int64{model.Slots: jobs.CPUs, model.Mem: jobs.Mem})
	}
	return hello, true
}

func (s *supervisor) dropAgent(a *agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agent == a {
		s.stepLocked(core.AgentGone{}) // before s.agent is cleared, since this step may enforce the lease and notify the agent
		s.agent = nil
		s.idle.notify()
	}
	close(a.updateReady)
}

func (s *supervisor) applyCommands(from *agent, commands *protocol.Commands) {
	if settings := commands.Settings; settings != nil {
		s.settings.Store(settings)
		s.host.SetOffer(settings)
		s.scratch.SetDir(settings.ScratchDir)
	}
	if holdings := commands.Holdings; holdings != nil {
		s.host.SetHoldings(*holdings)
		s.scratch.SetHoldings(*holdings)
	}
	s.host.NoteControls(commands.Control)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agent != from {
		return
	}
	// A stream's reader cannot time out while its task is stopped or its end is unacknowledged. Restart that timeout.
	for _, update := range commands.Control {
		if control, _ := s.core.Control(update.ID); control.Suspend {
			s.keepStreamAlive(update.ID)
		}
	}
	for _, id := range commands.Forget {
		s.keepStreamAlive(id)
	}
	s.stepLocked(core.CommandsReceived{Commands: commands})
}

// sendUpdates sends updates as fast as the agent takes them, so a slow agent holds nothing up.
func (s *supervisor) sendUpdates(a *agent) {
	for range a.updateReady {
		s.mu.Lock()
		if s.agent != a { // the update is for the agent that replaced a
			s.mu.Unlock()
			return
		}
		update := s.core.TakeUpdate()
		s.mu.Unlock()
		var message any = update
		if a.format < model.Format2 {
			message = model.StatusesFor(a.format, update.Tasks)
		}
		if a.conn.Send(message) != nil {
			return
		}
	}
}
