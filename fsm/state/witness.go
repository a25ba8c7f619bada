package state

import "xce/fsm/model"

func (s *State) sawJob(old, job *model.Job) {}

func (s *State) sawRun(old, run *model.Run) {}

func (s *State) sawCommand(command Command) {}
