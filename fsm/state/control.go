package state

import (
	"math"

	"xce/fsm/model"
)

// Control changes the desired state of some jobs, or of all the caller's
// unfinished ones. It sends nothing: it writes to the same records from which
// workers learn what to start, so it cannot be overtaken, dropped or early.
type Control struct {
	Action  model.Action
	Targets []model.Target
	All     bool
	Signal  int32
	Force   bool

	UserHold    bool `cbor:",omitempty" format:"2"` // the owner may release it, though an admin holds it
	AdminHold   bool `cbor:",omitempty" format:"2"` // an admin's hold is one even on their own job
	HoldRunning bool `cbor:",omitempty" format:"2"` // what has started is held once it waits again

	// Serial, unless 0, keeps a signal to that placement of an element. If it has ended, the signal is for nobody.
	Serial uint32 `cbor:",omitempty" format:"2"`

	// With Effort, it stops once that is spent, and its result says where. See InParts.
	Effort int32         `cbor:",omitempty" format:"2"`
	From   ControlCursor `cbor:",omitzero" format:"2"`
}

// selection is the elements of one job that a control names.
type selection struct {
	target  model.Target
	job     *model.Job
	elems   model.Elements
	waiting model.Elements
	live    []*model.Run
}

func (c *Control) apply(s *State, by *model.Caller) (result Result) {
	left := math.MaxInt
	if c.Effort > 0 {
		left, result.Next = int(c.Effort), &ControlCursor{Target: int32(len(c.Targets))}
	}
	for at, target := range c.targets(s, by) {
		if left <= 0 {
			*result.Next = at
			break
		}
		var from int32
		if at == (ControlCursor{Job: c.From.Job}) {
			from = c.From.Elem
		}
		estimate, written := effortOf(target, s.Job(target.Job)), len(s.changes.Jobs)+len(s.changes.Workers)
		if at.Elem = c.applyToTarget(s, by, target, from, left, &result); at.Elem > 0 {
			*result.Next = at
			break
		}
		left -= estimate + len(s.changes.Jobs) + len(s.changes.Workers) - written
	}
	return result
}

// applyToTarget acts on a target from an element on, and returns the first that is left for the next part, or 0.
func (c *Control) applyToTarget(s *State, by *model.Caller, target model.Target, from int32, effort int, result *Result) (next int32) {
	begun := from > 0 // an earlier part has counted it, and the rest may have ended since
	job, elems, refused := s.owned(target, by)
	if refused == nil {
		var chosen selection
		chosen, next = c.choose(s, job, elems.Without(model.Between(0, from)), effort)
		if c.Serial != 0 && (len(chosen.live) != 1 || chosen.live[0].ID.Serial != c.Serial) {
			return 0
		}
		if c.leavesRunsAlone() && len(chosen.waiting) == 0 && (c.All || begun) {
			return 0
		}
		if begun && c.Action != model.ActionRequeue && len(chosen.waiting)+len(chosen.live) == 0 {
			return 0
		}
		chosen.target = target
		refused = c.act(s, by, chosen)
	}
	switch {
	case refused != nil && (!begun || job != nil):
		result.Skipped = append(result.Skipped, *refused)
		if c.Action != model.ActionRelease && c.Action != model.ActionResume { // those two still free all that the caller may
			return 0
		}
	case !begun:
		result.Count++
	}
	return next
}

func (c *Control) leavesRunsAlone() bool { return c.Action == model.ActionHold && !c.HoldRunning }
