package state

import "xce/fsm/model"

// firstFormat is what every controller can read.
const firstFormat uint8 = 1

// Dated is a command that needs a format after the first: because it is of a new
// kind, or because it sets a new field. A controller that cannot read an entry
// has to stop, so such a command waits until every one can.
type Dated interface{ Needs() uint8 }

// Format returns the newest format that every controller can read. Once there is a
// controller it never falls. A transition that a format changed takes its new course only from that format on.
func (s *State) Format() uint8 { return max(s.format, firstFormat) }

// commonFormat works out what Format returns, or 0 if there is no controller.
func (s *State) commonFormat() (common uint8) {
	for node := range s.Nodes() {
		if known := max(node.Format, firstFormat); node.Role == model.RoleController && (common == 0 || known < common) {
			common = known
		}
	}
	return common
}

// Gate refuses a command that some controller could not read.
func (s *State) Gate(command Command) error {
	if once, wrapped := command.(*Once); wrapped {
		command = once.Command
	}
	dated, ok := command.(Dated)
	if !ok || dated.Needs() == firstFormat {
		return nil
	}
	for node := range s.Nodes() {
		if node.Role == model.RoleController && node.Format < dated.Needs() {
			return refusal(model.Conflict, "the controller %s runs an xce that is too old for that; upgrade it, or remove it", node.Name)
		}
	}
	return nil
}

// tooOld refuses a controller that could not read what Gate may have let through.
func (s *State) tooOld(node *model.Node) *model.Error {
	if node.Role == model.RoleController && max(node.Format, firstFormat) < s.Format() {
		return refusal(model.Conflict, "%s runs an xce that reads format %d, and the controllers use %d; upgrade it", node.Name, node.Format, s.Format())
	}
	return nil
}

// Needs implements Dated.
func (c *Adopt) Needs() uint8 { return c.Format }
