package describe

import (
	"cmp"
	"maps"
	"slices"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

const maxIDs = 100_000 // in one request

// ParseID reads an id as users write it. Its error is a *model.Error.
func ParseID(id string) (model.Target, error) {
	target, err := model.ParseTarget(id)
	if err != nil {
		return target, model.Errorf(model.Invalid, "%v", err)
	}
	return target, nil
}

// ParseIDs reads a list of ids. It refuses too many ids, or ids that list too many elements.
func ParseIDs(ids []string) ([]model.Target, error) {
	if len(ids) > maxIDs {
		return nil, model.Errorf(model.Invalid, "%d job ids are above the limit of %d; give them in parts", len(ids), maxIDs)
	}
	targets, elements := make([]model.Target, len(ids)), 0
	for i, id := range ids {
		var err error
		if targets[i], err = ParseID(id); err != nil {
			return nil, err
		}
		if elements += int(targets[i].Indexes.Size()); elements > model.MaxArraySize {
			return nil, model.Errorf(model.Invalid, "the ids list more than %d elements; name whole arrays, or give them in parts", model.MaxArraySize)
		}
	}
	return targets, nil
}

// selection is the elements of one job that a request's targets name.
type selection struct {
	id      model.JobID
	targets []model.Target // if a target names the whole job, only that target
	elems   model.Elements // empty if the job has no record
}

// selectJobs merges targets by job, in order of id.
func selectJobs(view *state.State, targets []model.Target) []selection {
	byJob := map[model.JobID][]model.Target{}
	for _, target := range targets {
		target = view.Resolve(target)
		if others := byJob[target.Job]; target.Indexes == nil {
			byJob[target.Job] = []model.Target{target}
		} else if len(others) == 0 || others[0].Indexes != nil {
			byJob[target.Job] = append(others, target)
		}
	}
	selections := make([]selection, 0, len(byJob))
	for _, id := range slices.Sorted(maps.Keys(byJob)) {
		chosen := selection{id: id, targets: byJob[id]}
		if job := view.Job(id); job != nil {
			chosen.elems = NamedElements(job, chosen.targets)
		}
		selections = append(selections, chosen)
	}
	return selections
}

// NamedElements returns the elements of a job that any of its targets names.
func NamedElements(job *model.Job, targets []model.Target) (elems model.Elements) {
	var ranges []model.Range
	for _, target := range targets {
		ranges = slices.AppendSeq(ranges, target.In(job.Array).Ranges())
	}
	slices.SortFunc(ranges, func(a, b model.Range) int { return cmp.Compare(a.From, b.From) })
	for _, r := range ranges {
		elems = elems.Append(r.From, r.To)
	}
	return elems
}

// selectRuns selects the elements that run on a host now. If named is not empty, it keeps only the elements in named.
func selectRuns(view *state.State, host string, named []selection) (selections []selection) {
	for run := range view.RunsOn(host) {
		ref := run.ID.Ref
		i, found := slices.BinarySearchFunc(named, ref.Job, func(s selection, id model.JobID) int { return cmp.Compare(s.id, id) })
		if len(named) > 0 && (!found || !named[i].elems.Has(ref.Elem)) {
			continue
		}
		if len(selections) == 0 || selections[len(selections)-1].id != ref.Job {
			selections = append(selections, selection{id: ref.Job})
		}
		last := &selections[len(selections)-1]
		last.elems = last.elems.Append(ref.Elem, ref.Elem+1)
	}
	return selections
}

// Watch follows jobs through successive views. It looks at only one
// unfinished job or element at a time, so each view costs little however many jobs are watched.
type Watch struct {
	all  []selection
	rest []selection // the suffix of all that has not yet been seen to end
	elem int32       // the elements of rest[0] before this one have ended
}

// NewWatch refuses a target that never existed. It accepts an expired job, whose outcome is still known.
func NewWatch(view *state.State, targets []model.Target) (*Watch, error) {
	for _, target := range targets {
		if refused := view.CheckExisted(target); refused != nil {
			return nil, refused
		}
	}
	all := selectJobs(view, targets)
	return &Watch{all: all, rest: all}, nil
}

// Unfinished returns a watched job that has yet to end, or 0 if all have.
func (w *Watch) Unfinished(view *state.State) model.JobID {
	for ; len(w.rest) > 0; w.rest, w.elem = w.rest[1:], 0 {
		job, elems := view.Job(w.rest[0].id), w.rest[0].elems
		if job == nil || job.Finished() {
			continue
		}
		if w.rest[0].targets[0].Indexes == nil {
			return job.ID
		}
		for elem, more := elems.Next(w.elem); more; elem, more = elems.Next(w.elem) {
			if w.elem = unfinished.next(view, job, elem); w.elem == elem {
				return job.ID
			}
		}
	}
	return 0
}

// Progress counts the watched jobs and elements by state.
func (w *Watch) Progress(view *state.State) api.Progress {
	var sum api.Counts
	for _, chosen := range w.all {
		counts := chosen.count(view)
		sum = api.Counts{
			Total: sum.Total + counts.Total, Pending: sum.Pending + counts.Pending, Held: sum.Held + counts.Held,
			Running: sum.Running + counts.Running, Suspended: sum.Suspended + counts.Suspended,
			Done: sum.Done + counts.Done, Failed: sum.Failed + counts.Failed,
		}
	}
	return api.Progress{Counts: sum, Finished: sum.Done+sum.Failed == sum.Total}
}

func (s selection) count(view *state.State) (counts api.Counts) {
	if job := view.Job(s.id); job != nil {
		return count(view, job, s.elems)
	}
	for _, target := range s.targets {
		total, failed := view.ExpiredOutcome(target)
		counts.Total, counts.Failed = counts.Total+int64(total), counts.Failed+int64(failed)
	}
	counts.Done = counts.Total - counts.Failed
	return counts
}
