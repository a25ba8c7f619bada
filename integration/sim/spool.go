package sim

import (
	"slices"
	"time"

	"xce/agent/supervisor/core"
	"xce/fsm/model"
)

// spool is a supervisor's record on a disk that takes a moment for each write, and may hang.
type spool struct {
	supervisor *hostSupervisor
	written    []model.Status
	pending    []core.Record
	hungUntil  time.Duration
}

func (s *spool) add(record core.Record) {
	if s.pending = append(s.pending, record); len(s.pending) == 1 {
		s.supervisor.after(s.supervisor.host.w.latency()/8, s.flush)
	}
}

func (s *spool) flush() {
	if hung := s.hungUntil - s.supervisor.host.w.now; hung > 0 {
		s.supervisor.after(hung, s.flush)
		return
	}
	batch := s.pending
	s.pending = nil
	for _, record := range batch {
		s.written = slices.DeleteFunc(s.written, func(old model.Status) bool { return old.ID == record.Status.ID })
		if record.Status.Phase != 0 {
			s.written = append(s.written, record.Status)
		}
	}
	for _, record := range batch {
		if record.Confirm {
			s.supervisor.step(core.Marked{ID: record.Status.ID})
		}
	}
}

func (s *spool) erase() { s.written = nil }

// loseUnsyncedWrites is what a power cut does.
func (s *spool) loseUnsyncedWrites() {
	w := s.supervisor.host.w
	s.written = slices.DeleteFunc(s.written, func(model.Status) bool { return w.percent(40) })
	for i, status := range s.written {
		if w.percent(30) {
			s.written[i] = model.Status{ID: status.ID, Phase: model.Starting}
		}
	}
}
