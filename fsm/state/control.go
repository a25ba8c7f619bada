package state

import (
	"math"

	"xce/fsm/model"
)

// Control changes the desired state of the targets or, with All, of all the caller's unfinished jobs. It sends nothing to workers. It
// changes the same records from which workers learn what to start, so a kill cannot be lost, or reach a worker before the order to start.
type Control struct {
	Action  model.Action
	Targets []model.Target
	All     bool
	Signal  int32
	Force   bool

	UserHold    bool `cbor:",omitempty" format:"2"` // the owner may release the hold, even if an admin made it
	AdminHold   bool `cbor:",omitempty" format:"2"` // only an admin may release the hold, even if the job is that admin's own
	HoldRunning bool `cbor:",omitempty" format:"2"` // a hold also applies to running elements, if they are requeued

	// Serial, unless 0, limits a signal to the run with that serial. If that run has ended, nothing is signalled.
	Serial uint32 `cbor:",omitempty" format:"2"`

	// Budget, unless 0, bounds the work that the command does. Result.Next then says where the command stopped, and From tells the next
	// part where to resume. See InParts.
	Budget int32         `cbor:"Effort,omitempty" format:"2"`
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
	budgetLeft := math.MaxInt
	if c.Budget > 0 {
		budgetLeft, result.Next = int(c.Budget), &ControlCursor{Target: int32(len(c.Targets))}
	}
	for at, target := range c.targets(s, by) {
		if budgetLeft <= 0 {
			*result.Next = at
			break
		}
		var from int32
		if at == (ControlCursor{Job: c.From.Job}) { // this is the target at which the previous part stopped
			from = c.From.Elem
		}
		estimate, changedBefore := baseCost(target, s.Job(target.Job)), len(s.changes.Jobs)+len(s.changes.Workers)
		if at.Elem = c.applyToTarget(s, by, target, from, budgetLeft, &result); at.Elem > 0 {
			*result.Next = at
			break
		}
		budgetLeft -= estimate + len(s.changes.Jobs) + len(s.changes.Workers) - changedBefore
	}
	return result
}

// applyToTarget acts on a target's elements, starting at from. It returns the element at which the next part must
// resume, or 0 if it finished.
func (c *Control) applyToTarget(s *State, by *model.Caller, target model.Target, from int32, budget int, result *Result) (next int32) {
	continued := from > 0 // an earlier part has added this job to Count; its remaining elements may have ended since
	job, elems, refused := s.findOwned(target, by)
	if refused == nil {
		var chosen selection
		chosen, next = c.selectElements(s, job, elems.Without(model.Between(0, from)), budget)
		if c.Serial != 0 && (len(chosen.live) != 1 || chosen.live[0].ID.Serial != c.Serial) {
			return 0
		}
		if c.appliesOnlyToWaiting() && len(chosen.waiting) == 0 && (c.All || continued) {
			return 0
		}
		if continued && c.Action != model.ActionRequeue && len(chosen.waiting)+len(chosen.live) == 0 {
			return 0
		}
		chosen.target = target
		refused = c.act(s, by, chosen)
	}
	switch {
	case refused != nil && (!continued || job != nil):
		result.Skipped = append(result.Skipped, *refused)
		if c.Action != model.ActionRelease && c.Action != model.ActionResume { // these two go on past locked elements
			return 0
		}
	case !continued:
		result.Count++
	}
	return next
}

func (c *Control) appliesOnlyToWaiting() bool { return c.Action == model.ActionHold && !c.HoldRunning }
