package supervisor

import (
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"slices"
	"syscall"

	"xce/fsm/model"
)

// agent is the one connection whose orders count.
type agent struct {
	wire    *wire
	changes map[model.TaskID]model.Status // not yet sent
	changed bell
}

// serveAgent obeys a new agent until it leaves or is replaced.
func (s *supervisor) serveAgent(w *wire) {
	a := &agent{wire: w, changes: map[model.TaskID]model.Status{}, changed: newBell()}
	hello, ok := s.admit(a)
	if !ok {
		return
	}
	defer s.dismiss(a)
	if w.send(hello) != nil {
		return
	}
	go s.report(a)
	for {
		var orders Orders
		if err := w.receive(&orders); err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) && !errors.Is(err, syscall.ECONNRESET) {
				log.Printf("refusing the agent's orders: %v", err)
			}
			return
		}
		s.obey(a, orders)
	}
}

func (s *supervisor) admit(a *agent) (Hello, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return Hello{}, false
	}
	if s.agent != nil {
		s.agent.wire.Close()
	}
	s.agent, s.expectsAgent = a, false
	hello := Hello{Boot: s.boot, Unenforced: s.containment.unenforced}
	for _, t := range s.tasks {
		hello.Tasks = append(hello.Tasks, t.status)
	}
	slices.SortFunc(hello.Tasks, byID)
	return hello, true
}

func (s *supervisor) dismiss(a *agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agent == a {
		s.agent = nil
	}
	close(a.changed)
	s.idle.ring()
}

// report sends changes as fast as the agent takes them. A slow agent gets larger
// batches, and holds nothing up.
func (s *supervisor) report(a *agent) {
	for range a.changed {
		s.mu.Lock()
		changes := slices.SortedFunc(maps.Values(a.changes), byID)
		clear(a.changes)
		s.mu.Unlock()
		if len(changes) > 0 && a.wire.send(changes) != nil {
			return
		}
	}
}

func byID(a, b model.Status) int { return a.ID.Compare(b.ID) }
