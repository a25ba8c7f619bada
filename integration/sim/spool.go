package sim

import (
	"slices"
	"time"

	"xce/agent/supervisor/core"
	"xce/fsm/model"
)

// spool is a supervisor's record on a disk that takes a moment for each write, and may hang or be full.
type spool struct {
	supervisor *hostSupervisor
	records    []core.Record // as the supervisor has them
	written    []core.Record // as the disk has them
	hungUntil  time.Duration
}

func (s *spool) write(batch []core.Record) {
	sim := s.supervisor.host.sim
	s.supervisor.after(max(sim.latency()/8, s.hungUntil-sim.now), func() {
		if s.hungUntil > sim.now {
			s.write(batch)
			return
		}
		for _, record := range batch {
			s.records = slices.DeleteFunc(s.records, func(old core.Record) bool { return old.ID == record.ID })
			if record.Phase != 0 {
				s.records = append(s.records, record)
			}
		}
		if sim.maybeFault("disk full", s.supervisor.host.name, 32) {
			s.supervisor.step(core.SpoolWritten{Fault: "the disk is full"})
			return
		}
		s.written = slices.Clone(s.records)
		s.supervisor.step(core.SpoolWritten{})
	})
}

func (s *spool) erase() { s.written = nil }

// loseUnsyncedWrites is what a power cut does.
func (s *spool) loseUnsyncedWrites() {
	sim := s.supervisor.host.sim
	s.written = slices.DeleteFunc(s.written, func(core.Record) bool { return sim.percent(40) })
	for i, record := range s.written {
		if sim.percent(30) {
			s.written[i].Status = model.Status{ID: record.ID, Phase: model.Starting}
		}
	}
}
