package state

import (
	"cmp"
	"fmt"

	"xce/fsm/model"
)

// Edge is a dependency that is still open, filed under the event that may settle it.
type Edge struct {
	On  model.Ref // an element, or wholeJob, or anyElement
	Job model.JobID
	Nth int32 // its place in the job's After; -1 in a singletonEdge
}

// Stand-ins for an element number.
const (
	wholeJob   = -1
	anyElement = -2
)

func (e Edge) compare(o Edge) int {
	return cmp.Or(e.On.Compare(o.On), cmp.Compare(e.Job, o.Job), cmp.Compare(e.Nth, o.Nth))
}

// news says that some elements of a job have started or ended. It is queued,
// not acted on at once, so that a long chain fails without deep recursion.
type news struct {
	job   model.JobID
	elems model.Elements
}

func (s *State) checkDependencies(spec *model.Spec) *model.Error {
	for _, dep := range spec.After {
		if dep.When == model.AfterEach && (spec.Array == nil || dep.On.Indexes != nil) {
			return refusal(model.Invalid, "%s pairs the elements of two whole arrays; add --array, or use ok:%s", dep, dep.On)
		}
		refused := s.CheckExisted(dep.On)
		switch parent, known := s.arrayOf(dep.On.Job); {
		case refused != nil:
			return refusal(refused.Kind, "dependency %.60s: %s", dep, refused.Message)
		case !known:
		case dep.On.Indexes != nil && dep.On.In(parent).Count() != dep.On.Indexes.Size():
			return refusal(model.NotFound, "dependency %.60s: the array's indexes are %.60s", dep, parent)
		case dep.When != model.AfterEach:
		case parent == nil:
			return refusal(model.Invalid, "dependency %s: job %d is not an array; use ok:%[2]d", dep, dep.On.Job)
		case parent.Translate(spec.Array, model.Between(0, spec.Array.Size())).Count() != spec.Array.Size():
			return refusal(model.Invalid, "dependency %s: some indexes have no partner in job %d, which has %.60s", dep, dep.On.Job, parent)
		}
	}
	return nil
}

// edgeOf returns where a job's nth dependency is filed.
func edgeOf(job *model.Job, nth int) Edge {
	dep := job.After[nth]
	on := model.Ref{Job: dep.On.Job, Elem: wholeJob}
	switch indexes := dep.On.Indexes; {
	case dep.When == model.AfterEach || indexes.Size() > 1:
		on.Elem = anyElement
	case indexes != nil:
		on.Elem = indexes.Index(0) // by index, which is known even after the parent's record expires
	}
	return Edge{On: on, Job: job.ID, Nth: int32(nth)}
}

// OpenDependencies returns the dependencies that a job still waits for.
func (s *State) OpenDependencies(job *model.Job) []model.Dependency {
	var open []model.Dependency
	for nth, dep := range job.After {
		if _, exists := s.edges.find(edgeOf(job, nth)); exists && (dep.When != model.AfterEach || len(job.Unpaired) > 0) {
			open = append(open, dep)
		}
	}
	return open
}

func (s *State) cutEdges(job *model.Job) {
	if job.Singleton {
		s.edges.delete(singletonEdge(job.ID))
	}
	for nth := range job.After {
		s.edges.delete(edgeOf(job, nth))
	}
}

// await makes elements that have just joined the queue wait for the job's dependencies.
func (s *State) await(job *model.Job, elems model.Elements) {
	if len(job.After) == 0 {
		return
	}
	s.editJob(job.ID, func(job *model.Job) {
		if job.Unmet = 0; s.lacksTurn(job) {
			job.Unmet++
		}
		for nth, dep := range job.After {
			s.edges.set(edgeOf(job, nth), none{})
			if dep.When == model.AfterEach {
				job.Unpaired = job.Unpaired.Union(elems)
			} else {
				job.Unmet++
			}
		}
	})
	for nth := range job.After {
		s.judge(edgeOf(job, nth), job.Array, elems)
	}
}

// spreadNews settles the dependencies that starts and ends bear on, and those
// that settling them bears on in turn.
func (s *State) spreadNews() {
	for ; len(s.news) > 0; s.news = s.news[1:] {
		parent, elems := s.Job(s.news[0].job), s.news[0].elems
		var edges []Edge
		collect := func(first, last int32) {
			for edge := range s.edges.from(Edge{On: model.Ref{Job: parent.ID, Elem: first}}) {
				if edge.On.Job != parent.ID || edge.On.Elem > last {
					break
				}
				edges = append(edges, edge)
			}
		}
		if len(parent.Waiting) == 0 {
			collect(wholeJob, wholeJob)
		}
		if parent.Array != nil {
			collect(anyElement, anyElement)
			for r := range elems.Ranges() {
				collect(parent.Array.Index(r.From), parent.Array.Index(r.To-1))
			}
		}
		for _, edge := range edges {
			if maySettle(s.Job(edge.Job).After[edge.Nth].On.Indexes, parent, elems) {
				s.judge(edge, parent.Array, elems)
			}
		}
	}
}

// maySettle reports whether news of some elements could settle a dependency on
// listed indexes. It spares reading the whole list at each start and end.
func maySettle(listed *model.Array, parent *model.Job, elems model.Elements) bool {
	if listed == nil {
		return true
	}
	last, _ := parent.Array.Element(listed.Index(listed.Size() - 1))
	return !parent.Waiting.Has(last) && len(listed.Translate(parent.Array, elems)) > 0
}

// judge settles an open dependency if it can. For each:, it looks only at the
// indexes of the given elements of the given array.
func (s *State) judge(edge Edge, array *model.Array, elems model.Elements) {
	if _, open := s.edges.find(edge); !open {
		return
	}
	job := s.Job(edge.Job)
	dep := job.After[edge.Nth]
	if dep.When == model.AfterEach {
		s.pair(job, job.Array.Translate(array, elems).Intersect(job.Unpaired))
		return
	}
	waiting, running, failed := s.outlook(dep.On)
	if waiting || running && dep.When != model.AfterStart {
		return
	}
	s.edges.delete(edge)
	job = s.editJob(job.ID, func(job *model.Job) { job.Unmet-- })
	if dep.When == model.AfterOK && failed {
		s.drop(job.ID, job.Waiting, model.Unsatisfied, fmt.Sprintf("it needed %.60s, which ended as EXIT", dep))
	} else if dep.When == model.AfterFail && !failed {
		s.drop(job.ID, job.Waiting, model.Unsatisfied, fmt.Sprintf("it needed %.60s, which ended as DONE", dep))
	}
}

// outlook says whether any of a target's elements wait, run, or have failed.
func (s *State) outlook(target model.Target) (waiting, running, failed bool) {
	if target.Indexes != nil {
		sorted := s.sortOut(target.Job, target.Indexes, model.Between(0, target.Indexes.Size()))
		return len(sorted.waiting) > 0, len(sorted.running) > 0, len(sorted.failed) > 0
	}
	if job := s.Job(target.Job); job != nil {
		return len(job.Waiting) > 0, job.Running > 0, job.Failed > 0
	}
	return false, false, s.failedLongAgo(target.Job)
}

// pair frees the elements whose partners are all DONE, and drops those with one that failed.
func (s *State) pair(job *model.Job, elems model.Elements) {
	for _, dep := range job.After {
		if dep.When != model.AfterEach || len(elems) == 0 {
			continue
		}
		failed := s.sortOut(dep.On.Job, job.Array, elems).failed
		s.drop(job.ID, failed, model.Unsatisfied, fmt.Sprintf("it needed %s, and its partner there ended as EXIT", dep))
		elems = elems.Without(failed)
	}
	for _, dep := range job.After {
		if dep.When == model.AfterEach {
			sorted := s.sortOut(dep.On.Job, job.Array, elems)
			elems = elems.Without(sorted.waiting).Without(sorted.running)
		}
	}
	if len(elems) > 0 {
		s.editJob(job.ID, func(job *model.Job) { job.Unpaired = job.Unpaired.Without(elems) })
	}
}

// sorting divides elements by how far they have come. The rest are DONE.
type sorting struct{ waiting, running, failed model.Elements }

// sortOut sorts some elements of an array by what has become of the elements
// with the same indexes in another job, whose record may have expired.
func (s *State) sortOut(id model.JobID, array *model.Array, elems model.Elements) sorting {
	job := s.Job(id)
	if job == nil {
		return sorting{failed: s.failedAmong(id, array, elems)}
	}
	theirs := s.sort(job, job.Array.Translate(array, elems))
	return sorting{array.Translate(job.Array, theirs.waiting), array.Translate(job.Array, theirs.running), array.Translate(job.Array, theirs.failed)}
}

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
