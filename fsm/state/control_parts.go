package state

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"xce/fsm/model"
)

// A large control is logged in parts, so that other users' commands come in between.
// A unit of effort is about one record written, or some microseconds. Where a part ends is in the state, so these belong to the format.
const (
	partEffort  = 10_000
	partTargets = partEffort / 5 // few enough that most parts get through all that they carry
	partRanges  = 5 * partEffort // of any one set of a job's elements
)

// ControlCursor is how far a control has come.
type ControlCursor struct {
	Target int32       `cbor:",omitempty"` // how many of its targets are done
	Job    model.JobID `cbor:",omitempty"` // with All: the job that is next
	Elem   int32       `cbor:",omitempty"` // the next target is done below this element
}

// InParts applies a control one bounded part at a time, and adds up the results. Each part
// follows from the result before it, so a repeat that is answered from receipts makes the same parts.
func (c *Control) InParts(apply func(*Control) (Result, error)) (sum Result, err error) {
	rest, part := c.inOrder(), *c
	part.Effort = partEffort
	for {
		part.Targets = rest[:min(len(rest), partTargets)]
		result, err := apply(new(part))
		sum.Count, sum.Skipped = sum.Count+result.Count, append(sum.Skipped, result.Skipped...)
		if err != nil || result.Next == nil { // an earlier try applied it whole
			return sum, err
		}
		rest, part.From = rest[result.Next.Target:], ControlCursor{Job: result.Next.Job, Elem: result.Next.Elem}
		if len(rest) == 0 && part.From.Job == 0 {
			return sum, nil
		}
	}
}

// inOrder sorts a long list of targets, so that a part changes records that lie together.
// A short one stays as it was given, and so do its refusals.
func (c *Control) inOrder() []model.Target {
	const short = 100
	if len(c.Targets) <= short {
		return c.Targets
	}
	first := func(target model.Target) int32 {
		if target.Indexes == nil {
			return -1
		}
		return target.Indexes.Spans[0].First
	}
	return slices.SortedFunc(slices.Values(c.Targets), func(a, b model.Target) int {
		switch {
		case a.Job == b.Job:
			return cmp.Compare(first(a), first(b))
		case c.newestFirst():
			return cmp.Compare(b.Job, a.Job)
		}
		return cmp.Compare(a.Job, b.Job)
	})
}

// newestFirst keeps a job from starting between two parts, because one that it waited for has gone.
func (c *Control) newestFirst() bool {
	return c.Action == model.ActionKill || c.Action == model.ActionHold || c.Action == model.ActionStop
}

// targets yields what the control names, each with the cursor that points at it.
func (c *Control) targets(s *State, by *model.Caller) iter.Seq2[ControlCursor, model.Target] {
	return func(yield func(ControlCursor, model.Target) bool) {
		if !c.All {
			for i, target := range c.Targets {
				if !yield(ControlCursor{Target: int32(i)}, target) {
					return
				}
			}
			return
		}
		browse := Browse{User: by.Name, From: c.From.Job, Downward: c.Effort > 0 && c.newestFirst()}
		if browse.Downward && browse.From == 0 {
			browse.From = math.MaxUint64
		}
		var ids []model.JobID // collected first, since acting changes the index
		for job := range s.Browse(browse) {
			if job.Request.UID == by.UID {
				ids = append(ids, job.ID)
			}
			if c.Effort > 0 && len(ids) > int(c.Effort) {
				break // each takes some effort, so the part ends before these do
			}
		}
		for _, id := range ids {
			if !yield(ControlCursor{Job: id}, model.Target{Job: id}) {
				return
			}
		}
	}
}

// choose selects a job's elements as far as some effort lasts. It returns the first that is left for later, or 0.
func (c *Control) choose(s *State, job *model.Job, elems model.Elements, effort int) (chosen selection, next int32) {
	if next = c.fragmentsEnd(job, elems); next > 0 {
		elems = elems.Intersect(model.Between(0, next))
	}
	chosen = selection{job: job, elems: elems, waiting: elems.Intersect(job.Waiting)}
	if c.leavesRunsAlone() {
		effort = math.MaxInt
	}
	runs := s.LiveRunsOf(job, elems)
	if c.Action == model.ActionRequeue {
		runs = s.Runs(job.ID, elems)
	}
	for run := range runs {
		if effort <= 0 {
			next = run.ID.Ref.Elem
			break
		}
		if effort -= 1 + len(run.Allocation.Shares); isLive(run) {
			chosen.live = append(chosen.live, run)
		}
	}
	switch {
	case next == 0:
	case c.newestFirst(): // all that wait go now, or they would take the place of those that ran
		chosen.elems = elems.Intersect(model.Between(0, next)).Union(chosen.waiting)
	default:
		chosen.elems, chosen.waiting = elems.Intersect(model.Between(0, next)), chosen.waiting.Intersect(model.Between(0, next))
	}
	return chosen, next
}

// fragmentsEnd returns the element before which a part must end, for the many ranges that it would go through, or 0.
func (c *Control) fragmentsEnd(job *model.Job, elems model.Elements) int32 {
	if c.Effort == 0 || elems.Count() <= partRanges {
		return 0
	}
	first, _ := elems.Next(0)
	if c.Action != model.ActionRequeue { // a part must have something to act on, or it would be refused
		var some bool
		if first, some = elems.Intersect(job.Waiting).Next(0); !some {
			return 0
		}
	}
	end, r := int32(model.MaxArraySize), job.Restrictions()
	sets := []model.Elements{elems, job.Waiting, job.Held, job.Stopped, job.Unpaired, job.Delayed, r.Held, r.Stopped}
	for _, drop := range job.Dropped {
		sets = append(sets, drop.Elements)
	}
	for _, set := range sets {
		seen := 0
		for r := range set.Intersect(model.Between(first, end)).Ranges() {
			if seen++; seen > partRanges {
				end = r.From
				break
			}
		}
	}
	next, _ := elems.Next(end)
	return next
}

// effortOf estimates what a target takes beside the records that it changes.
func effortOf(target model.Target, job *model.Job) int {
	const elementsPerUnit, signalsPerUnit = 32, 8
	effort := 1 + int(target.Indexes.Size())/elementsPerUnit
	if job != nil {
		if target.Indexes == nil {
			effort += job.Fragments() / elementsPerUnit
		}
		effort += len(job.After) + len(job.Signals)/signalsPerUnit
	}
	return effort
}
