package state

import "xce/fsm/model"

// Observer has callbacks for each change that an entry makes. Only a replay has one, so the
// cluster's own state pays nothing for it.
type Observer struct {
	// Job and Run get a record and its successor. Old is nil for a new one, and
	// the successor is nil for one that expires.
	Job func(old, job *model.Job)
	Run func(old, run *model.Run)
	// Applied is called after each command, with the workers that it may have changed.
	Applied func(command Command, workers []string)

	reported int // how many of the entry's changed workers Applied has been given
}

// ApplyObserved is Apply that reports each change to an observer.
func (s *State) ApplyObserved(observer Observer, index uint64, now model.Time, commands []Command) {
	s.observer = &observer
	s.Apply(index, now, commands)
	s.observer = nil
}

func (s *State) observeJob(old, job *model.Job) {
	if s.observer != nil {
		s.observer.Job(old, job)
	}
}

func (s *State) observeRun(old, run *model.Run) {
	if s.observer != nil {
		s.observer.Run(old, run)
	}
}

func (s *State) observeCommand(command Command) {
	o := s.observer
	if o == nil {
		return
	}
	workers := s.changes.Workers[o.reported:]
	o.reported = len(s.changes.Workers)
	if report, ok := command.(*Report); ok { // it changes its worker, who need not be told
		workers = append([]string{report.Worker}, workers...)
	}
	o.Applied(command, workers)
}
