package state

import (
	"fmt"

	"xce/fsm/model"
)

// everyPartner stands for all of a job's each: dependencies, in place of one's number.
const everyPartner = -1

// pair frees the elements whose partners are all DONE, and drops those with one that failed.
// What has changed is their partners in the job's nth dependency.
func (s *State) pair(job *model.Job, nth int, elems model.Elements) {
	s.judged++
	first, last := nth, nth
	if nth == everyPartner || s.Format() < model.Format2 {
		first, last = 0, len(job.After)-1
	}
	for _, dep := range job.After[first : last+1] {
		if dep.When != model.AfterEach || len(elems) == 0 {
			continue
		}
		if failed := s.partners(job, dep.On.Job, elems).failed; len(failed) > 0 {
			s.drop(job.ID, failed, model.Unsatisfied, fmt.Sprintf("it needed %s, and its partner there ended as EXIT", dep))
			elems = elems.Without(failed)
		}
	}
	// It looks ever further to either side, so it soon meets a partner that has not ended, in whatever order they do.
	for distance := 0; distance <= len(job.After) && len(elems) > 0; distance++ {
		for _, i := range []int{nth - distance, nth + distance + 1} {
			if i >= 0 && i < len(job.After) && job.After[i].When == model.AfterEach {
				sorted := s.partners(job, job.After[i].On.Job, elems)
				elems = elems.Without(sorted.waiting).Without(sorted.running).Without(sorted.failed)
			}
		}
	}
	if len(elems) > 0 {
		s.editJob(job.ID, func(job *model.Job) { job.Unpaired = job.Unpaired.Without(elems) })
	}
}

// mayLackPartners reports whether a job's each: dependencies follow Slurm's aftercorr,
// by which an element that has no partner needs the whole of the other job to be DONE.
func mayLackPartners(spec *model.Spec) bool { return spec.Frontend.Dialect() == model.Slurm }

// partners sorts some elements of a job by what has become of the elements
// with the same indexes in another, whose record may have expired.
func (s *State) partners(job *model.Job, id model.JobID, elems model.Elements) (sorted sorting) {
	array, _ := s.arrayOf(id)
	if array == nil { // its indexes are forgotten
		return sorting{failed: s.failedAmong(id, job.Array, elems)}
	}
	theirs := array.Translate(job.Array, elems)
	ours := func(theirs model.Elements) model.Elements { return job.Array.Translate(array, theirs) }
	if parent := s.Job(id); parent != nil {
		sorted = s.sort(parent, theirs)
		sorted = sorting{ours(sorted.waiting), ours(sorted.running), ours(sorted.failed)}
	} else {
		sorted.failed = s.failedAmong(id, job.Array, elems)
	}
	if theirs.Count() < elems.Count() {
		alone := elems.Without(ours(theirs))
		if whole, _ := s.statusFrom(model.Dependency{When: model.AfterOK, On: model.Target{Job: id}}, 0); whole.pending {
			sorted.waiting = sorted.waiting.Union(alone)
		} else if whole.failed {
			sorted.failed = sorted.failed.Union(alone)
		}
	}
	return sorted
}

// sorting divides elements by how far they have come. The rest are DONE.
type sorting struct{ waiting, running, failed model.Elements }

func (s *State) sort(job *model.Job, elems model.Elements) sorting {
	sorted := sorting{waiting: elems.Intersect(job.Waiting)}
	elems = elems.Without(job.Waiting)
	for run := range s.Runs(job.ID, elems) {
		if elem := run.ID.Ref.Elem; run.Ended == 0 {
			sorted.running = sorted.running.Append(elem, elem+1)
		} else if run.Reason != "" {
			sorted.failed = sorted.failed.Append(elem, elem+1)
		}
	}
	for _, drop := range job.Dropped {
		sorted.failed = sorted.failed.Union(elems.Intersect(drop.Elements))
	}
	return sorted
}
