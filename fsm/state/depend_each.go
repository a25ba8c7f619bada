package state

import (
	"fmt"

	"xce/fsm/model"
)

// allEachDependencies is used in place of a dependency's number, for all of a job's each: dependencies.
const allEachDependencies = -1

// An element's partner in an each: dependency is the parent's element with the same index.

// evaluateEach unblocks the elements whose partners are all DONE, and ends those that have a failed partner. The job's
// nth dependency is the one whose parent has changed.
func (s *State) evaluateEach(job *model.Job, nth int, elems model.Elements) {
	s.evaluated++
	first, last := nth, nth
	if nth == allEachDependencies || s.Format() < model.Format2 {
		first, last = 0, len(job.After)-1
	}
	for _, dep := range job.After[first : last+1] {
		if dep.When != model.AfterEach || len(elems) == 0 {
			continue
		}
		if failed := s.partnerStates(job, dep.On.Job, elems).failed; len(failed) > 0 {
			s.endWaiting(job.ID, failed, finishAs(model.Unsatisfied, fmt.Sprintf("it needed %s, and its partner there ended as EXIT", dep)))
			elems = elems.Without(failed)
		}
	}
	// Check the other dependencies outward from the nth. Whether parents end in rising or falling order, this soon finds a
	// partner that has not ended, and the loop stops.
	for distance := 0; distance <= len(job.After) && len(elems) > 0; distance++ {
		for _, i := range []int{nth - distance, nth + distance + 1} {
			if i >= 0 && i < len(job.After) && job.After[i].When == model.AfterEach {
				states := s.partnerStates(job, job.After[i].On.Job, elems)
				elems = elems.Without(states.waiting).Without(states.running).Without(states.failed)
			}
		}
	}
	if len(elems) > 0 {
		s.editJob(job.ID, func(job *model.Job) { job.AwaitingEach = job.AwaitingEach.Without(elems) })
	}
}

// followsAftercorr reports whether a job's each: dependencies follow Slurm's aftercorr,
// by which an element that has no partner needs the whole of the other job to be DONE.
func followsAftercorr(spec *model.Spec) bool { return spec.Frontend.Dialect() == model.Slurm }

// partnerStates groups some elements of a job by the states of their partners in the parent job with the given id. The parent's record
// may have expired.
func (s *State) partnerStates(job *model.Job, id model.JobID, elems model.Elements) (states elementStates) {
	array, _ := s.arrayOf(id)
	if array == nil { // the parent expired so long ago that its indexes are no longer known
		return elementStates{failed: s.expiredFailures(id, job.Array, elems)}
	}
	partners := array.Translate(job.Array, elems)
	toOwn := func(partners model.Elements) model.Elements { return job.Array.Translate(array, partners) }
	if parent := s.Job(id); parent != nil {
		states = s.statesOf(parent, partners)
		states = elementStates{toOwn(states.waiting), toOwn(states.running), toOwn(states.failed)}
	} else {
		states.failed = s.expiredFailures(id, job.Array, elems)
	}
	if partners.Count() < elems.Count() {
		withoutPartner := elems.Without(toOwn(partners))
		if wholeParent, _ := s.statusFrom(model.Dependency{When: model.AfterOK, On: model.Target{Job: id}}, 0); wholeParent.pending {
			states.waiting = states.waiting.Union(withoutPartner)
		} else if wholeParent.failed {
			states.failed = states.failed.Union(withoutPartner)
		}
	}
	return states
}

// elementStates groups elements by their state. An element that is in none of the sets is DONE.
type elementStates struct{ waiting, running, failed model.Elements }

func (s *State) statesOf(job *model.Job, elems model.Elements) elementStates {
	states := elementStates{waiting: elems.Intersect(job.Waiting)}
	elems = elems.Without(job.Waiting)
	for run := range s.Runs(job.ID, elems) {
		if elem := run.ID.Ref.Elem; run.Ended == 0 {
			states.running = states.running.Append(elem, elem+1)
		} else if run.Reason != "" {
			states.failed = states.failed.Append(elem, elem+1)
		}
	}
	for _, unstarted := range job.EndedUnstarted {
		states.failed = states.failed.Union(elems.Intersect(unstarted.Elements))
	}
	return states
}
