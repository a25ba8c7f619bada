package state

import (
	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// A job may have millions of dependents, directly or down a chain. So that its end does not delay other commands, a command evaluates
// only a bounded number. The job then goes into a backlog, and each later log entry evaluates some more of its dependents. The bounds
// affect the state, so changing them needs a new format. They are variables only for tests.
var (
	evaluationsPerCommand = 1 << 14
	evaluationsPerEntry   = 1 << 12 // for the parents in the backlog
)

// deferToBacklog reports whether evaluating more dependents would exceed the command's budget. If so, it puts the
// parent in the backlog.
func (s *State) deferToBacklog(id model.JobID, more int) bool {
	if s.evaluated+more <= evaluationsPerCommand || s.Format() < model.Format2 {
		return false
	}
	s.backlog.Set(id, Edge{On: model.Ref{Job: id, Elem: anyElement}})
	return true
}

// evaluateBacklog evaluates the next dependents of the parents in the backlog. A parent's record may have expired by then. Successive log
// entries start at different parents, so that an array that keeps returning to the backlog cannot starve the others.
func (s *State) evaluateBacklog() {
	var id model.JobID
	skip := s.Index % uint64(s.backlog.Len())
	for id = range s.backlog.All() {
		if skip == 0 {
			break
		}
		skip--
	}
	for s.evaluated = 0; s.backlog.Len() > 0 && s.evaluated < evaluationsPerEntry; s.evaluated++ {
		edge, _, _ := cow.Seek(&s.edges, s.backlog.Get(id), false)
		if edge.On.Job != id {
			s.backlog.Delete(id)
			id, _ = s.backlog.First()
			continue
		}
		s.backlog.Set(id, Edge{edge.On, edge.Job, edge.Nth + 1})
		if job := s.Job(edge.Job); job.After[edge.Nth].When == model.AfterEach {
			s.evaluateEach(job, int(edge.Nth), job.AwaitingEach)
		} else {
			s.evaluateEdge(edge)
		}
	}
	s.propagateChanges()
}

func (s *State) inBacklog(id model.JobID) bool {
	_, found := s.backlog.Find(id)
	return found
}
