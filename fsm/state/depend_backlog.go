package state

import "xce/fsm/model"

// A job may have millions of dependents, directly or down a chain. So that its end does not
// hold up other commands, those beyond a bound are left in a backlog, and each later entry evaluates some.
// The bounds decide what an entry does, so they belong to the format, and only tests change them.
var (
	evaluationsPerCommand = 1 << 14
	evaluationsPerEntry   = 1 << 12 // of the backlog
)

// deferToBacklog reports whether the command has done too much to evaluate so many more of
// a job's dependents. If so, it leaves them all in the backlog.
func (s *State) deferToBacklog(id model.JobID, more int) bool {
	if s.evaluated+more <= evaluationsPerCommand || s.Format() < model.Format2 {
		return false
	}
	s.backlog.Set(id, Edge{On: model.Ref{Job: id, Elem: anyElement}})
	return true
}

// evaluateBacklog evaluates the next dependents of the jobs in the backlog, which may have expired.
// Entries begin with each job in turn, since an array comes back to the backlog as often as its elements end.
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
		var edge Edge
		for edge = range s.edges.From(s.backlog.Get(id)) {
			break
		}
		if edge.On.Job != id {
			s.backlog.Delete(id)
			id, _ = s.backlog.First()
			continue
		}
		s.backlog.Set(id, Edge{edge.On, edge.Job, edge.Nth + 1})
		if job := s.Job(edge.Job); job.After[edge.Nth].When == model.AfterEach {
			s.evaluateEach(job, int(edge.Nth), job.Unpaired)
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
