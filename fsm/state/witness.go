package state

import "xce/fsm/model"

// Witness is told of each change as it is made. Only a replay has one, so the
// cluster's own state pays nothing for it.
type Witness struct {
	// Job and Run get a record and its successor. Old is nil for a new one, and
	// the successor is nil for one that expires.
	Job func(old, job *model.Job)
	Run func(old, run *model.Run)
	// Obeyed follows each command, with the workers that it may have changed.
	Obeyed func(command Command, workers []string)

	told int // how many of the entry's changed workers Obeyed has had
}

// ApplyBefore is Apply before a witness.
func (s *State) ApplyBefore(witness Witness, index uint64, now model.Time, commands []Command) {
	s.witness = &witness
	s.Apply(index, now, commands)
	s.witness = nil
}

func (s *State) sawJob(old, job *model.Job) {
	if s.witness != nil {
		s.witness.Job(old, job)
	}
}

func (s *State) sawRun(old, run *model.Run) {
	if s.witness != nil {
		s.witness.Run(old, run)
	}
}

func (s *State) sawCommand(command Command) {
	w := s.witness
	if w == nil {
		return
	}
	workers := s.changes.Workers[w.told:]
	w.told = len(s.changes.Workers)
	if report, ok := command.(*Report); ok { // it changes its worker, who need not be told
		workers = append([]string{report.Worker}, workers...)
	}
	w.Obeyed(command, workers)
}
