package state

import "xce/fsm/model"

// Versioned is a command that needs a format which the tags of its fields do not show:
// because it is of a new kind, say. A controller that cannot read an entry has to
// stop, so such a command waits until every one can.
type Versioned interface{ Needs() uint8 }

// Needs implements Versioned.
func (c *Adopt) Needs() uint8 { return c.Format }

// Format returns the newest format that every controller can read. Once there is a controller
// it never falls. A transition that a format changed takes its new course only from that format on.
func (s *State) Format() uint8 { return max(s.format, model.Format1) }

// commonFormat works out what Format returns, or 0 if there is no controller.
func (s *State) commonFormat() (common uint8) {
	for node := range s.Nodes() {
		if known := max(node.Format, model.Format1); isController(node) && (common == 0 || known < common) {
			common = known
		}
	}
	return common
}

// Fit returns a command without what some controller could not read and nobody
// asked for by name. It does not change the command that it is given.
func (s *State) Fit(command Command) Command {
	format := s.Format()
	if format >= model.NewestFormat {
		return command
	}
	switch c := command.(type) {
	case *Once:
		once := *c
		once.Command = s.Fit(c.Command)
		return &once
	case *Submit:
		submit := *c
		submit.Spec = c.Spec.For(format)
		submit.Spec.HostsNamed, submit.Spec.TasksNamed = false, false
		return &submit
	case *Control:
		control := *c
		control.UserHold, control.AdminHold, control.HoldRunning = false, false, false // in the first format, every hold is a user's, and of what waits
		control.Serial = 0
		return &control
	case *StartStep:
		start := *c
		start.Launch, start.Layout, start.Frontend = c.Launch.For(format), c.Layout.For(format), ""
		return &start
	}
	return command
}

// Gate refuses a command that some controller could not read.
func (s *State) Gate(command Command) error {
	needs := model.Format1
	if s.Format() < model.NewestFormat {
		needs = model.FormatOf(command)
	}
	if once, wrapped := command.(*Once); wrapped {
		command = once.Command
	}
	if dated, ok := command.(Versioned); ok {
		needs = max(needs, dated.Needs())
	}
	if needs <= s.Format() {
		return nil
	}
	for node := range s.Nodes() {
		if isController(node) && node.Format < needs {
			return codedRefusal(model.Conflict, model.TooOld, "the controller %s runs an xce that is too old for that; upgrade it, or remove it", node.Name)
		}
	}
	return nil
}

// tooOld refuses a controller that could not read what Gate may have let through.
func (s *State) tooOld(node *model.Node) *model.Error {
	if isController(node) && max(node.Format, model.Format1) < s.Format() {
		return refusal(model.Conflict, "%s runs an xce that reads format %d, and the controllers use %d; upgrade it", node.Name, node.Format, s.Format())
	}
	return nil
}
