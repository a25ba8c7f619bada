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

func (s *State) sawJob(old, job *model.Job) {}

func (s *State) sawRun(old, run *model.Run) {}

func (s *State) sawCommand(command Command) {}
