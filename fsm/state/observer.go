package state

import "xce/fsm/model"

// Observer has optional callbacks for each change that an entry makes. Only replays and simulations use one.
type Observer struct {
	// Job and Run get a record before and after a change. Old is nil for a new record, and the second argument is nil for
	// one that expires.
	Job func(old, job *model.Job)
	Run func(old, run *model.Run)
	// Applied is called after each command, with the workers that it may have changed.
	Applied func(command Command, workers []string)

	reported int // how many of State.changes.Workers have already been passed to Applied
}

// ApplyObserved is Apply that reports each change to an observer.
func (s *State) ApplyObserved(observer Observer, index uint64, now model.Time, commands []Command) ([]Result, Changes) {
	s.observer = observer
	defer func() { s.observer = Observer{} }()
	return s.Apply(index, now, commands)
}

func (s *State) observeCommand(command Command) {
	o := &s.observer
	if o.Applied == nil {
		return
	}
	workers := s.changes.Workers[o.reported:]
	o.reported = len(s.changes.Workers)
	if report, ok := command.(*Report); ok { // a report changes its worker without notifying it
		workers = append([]string{report.Worker}, workers...)
	}
	o.Applied(command, workers)
}
