package state

import "xce/fsm/model"

// A user's name follows each of these, in the detail of how a job ended.
const (
	KilledBy   = "by "
	RequeuedBy = "requeued by "
)

// Control changes what is wanted of some jobs, or of all the caller's
// unfinished ones. It sends nothing: it writes to the same records from which
// workers learn what to start, so it cannot be overtaken, dropped or early.
type Control struct {
	Action  model.Action
	Targets []model.Target
	All     bool
	Signal  int32
	Force   bool

	UserHold bool `cbor:",omitempty" format:"2"` // the owner may release it, though an admin holds it
}

// selection is the elements of one job that a control names.
type selection struct {
	target  model.Target
	job     *model.Job
	elems   model.Elements
	waiting model.Elements
	live    []*model.Run
}

func (c *Control) apply(s *State, by *model.Caller) Result {
	targets := c.Targets
	if c.All {
		targets = nil
		for job := range s.UnfinishedJobs(by.Name, 0) {
			if job.Request.UID == by.UID {
				targets = append(targets, model.Target{Job: job.ID})
			}
		}
	}
	var result Result
	for _, target := range targets {
		job, elems, refused := s.owned(target, by)
		if refused == nil {
			chosen := selection{target: target, job: job, elems: elems, waiting: elems.Intersect(job.Waiting)}
			for run := range s.Runs(job.ID, elems) {
				if isLive(run) {
					chosen.live = append(chosen.live, run)
				}
			}
			if c.All && c.Action == model.ActionHold && len(chosen.waiting) == 0 {
				continue
			}
			refused = c.act(s, by, chosen)
		}
		if refused != nil {
			result.Skipped = append(result.Skipped, *refused)
		} else {
			result.Count++
		}
	}
	return result
}
