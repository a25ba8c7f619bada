package describe

import (
	"fmt"
	"iter"
	"slices"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

// A page ends when its effort is spent: after some thousands of rows, or a scan
// of some milliseconds that found fewer.
const (
	pageEffort = 200_000
	rowEffort  = 50 // looking at a job or an element costs 1, as does naming a host
)

// page is one reply to a ListRequest, in the making.
type page struct {
	*Jobs
	api.ListRequest
	rows  []api.Job
	spent int
}

// List returns a page of jobs, in order of id.
func (d *Jobs) List(request api.ListRequest) (api.ListReply, error) {
	var from model.Ref
	if request.Cursor != "" {
		if _, err := fmt.Sscanf(request.Cursor, "%d.%d", &from.Job, &from.Elem); err != nil {
			return api.ListReply{}, model.Errorf(model.Invalid, "%.40q is not a cursor; pass on the one from the page before", request.Cursor)
		}
	} else if err := checkFilter(d.view, &request); err != nil {
		return api.ListReply{}, err
	}
	targets, err := ParseIDs(request.IDs)
	if err != nil {
		return api.ListReply{}, err
	}
	p := page{Jobs: d, ListRequest: request, rows: []api.Job{}}
	if len(p.States) == 0 {
		p.States = everyState()
		if !p.All {
			p.States = slices.DeleteFunc(p.States, ended)
		}
	}
	for job, chosen := range p.candidates(targets, from.Job) {
		if job.ID != from.Job {
			from.Elem = 0
		}
		if elem, full := p.add(job, chosen, from.Elem); full {
			return api.ListReply{Jobs: p.rows, Cursor: fmt.Sprintf("%d.%d", job.ID, elem)}, nil
		}
	}
	return api.ListReply{Jobs: p.rows}, nil
}

func everyState() []model.State {
	return []model.State{model.Pend, model.Hold, model.Runs, model.Susp, model.Done, model.Exit}
}

// checkFilter keeps a slip of the finger from passing for an empty list.
func checkFilter(view *state.State, request *api.ListRequest) error {
	for _, wanted := range request.States {
		if !slices.Contains(everyState(), wanted) {
			return model.Errorf(model.Invalid, "%.40q is not a state; use one of %s", wanted, everyState())
		}
	}
	_, refused := view.FindQueue(request.Queue)
	if refused == nil || view.QueueLoad(request.Queue) != (state.Load{}) {
		return nil
	}
	for job := range view.Jobs(0) {
		if job.Request.Queue == request.Queue {
			return nil
		}
	}
	return refused
}

// candidates yields jobs from the narrowest index that holds all that are wanted.
func (p *page) candidates(targets []model.Target, from model.JobID) iter.Seq2[*model.Job, selection] {
	return func(yield func(*model.Job, selection) bool) {
		if len(targets) > 0 {
			for _, chosen := range selectJobs(p.view, targets) {
				if chosen.id >= from && len(chosen.elems) > 0 && !yield(p.view.Job(chosen.id), chosen) {
					return
				}
			}
			return
		}
		jobs := p.view.UnfinishedJobs(p.User, from)
		if p.wants(model.Done, model.Exit) {
			jobs = p.view.Jobs(from)
		}
		for job := range jobs {
			if !yield(job, selection{elems: job.All()}) {
				return
			}
		}
	}
}

func (p *page) wants(states ...model.State) bool {
	return slices.ContainsFunc(states, func(state model.State) bool { return slices.Contains(p.States, state) })
}

// add lists a job from an element on. If the page fills, it returns where the next begins.
func (p *page) add(job *model.Job, chosen selection, from int32) (next int32, full bool) {
	if p.spent++; p.spent > pageEffort {
		return from, true
	}
	differs := func(wanted, actual string) bool { return wanted != "" && wanted != actual }
	if differs(p.User, job.Request.User) || differs(p.Queue, job.Request.Queue) || differs(p.Name, job.Name) {
		return 0, false
	}
	// Elements that were named get a row each, as they do with Expand.
	if named := len(chosen.targets) > 0 && chosen.targets[0].Indexes != nil; job.Array != nil && !p.Expand && !named {
		if counts := count(p.view, job, chosen.elems); p.wants(overall(counts)) {
			p.put(p.groupRow(job, chosen.elems, counts))
		}
		return 0, false
	}
	elems := chosen.elems
	if !p.wants(model.Pend, model.Hold, model.Susp) {
		elems = elems.Without(job.Waiting)
	}
	for elem, more := elems.Next(from); more; elem, more = elems.Next(elem + 1) {
		if p.spent++; p.spent > pageEffort {
			return elem, true
		}
		if e := Locate(p.view, job, elem); p.wants(e.State) {
			p.put(p.elementRow(e))
		}
	}
	return 0, false
}

func (p *page) put(row api.Job) {
	p.rows, p.spent = append(p.rows, row), p.spent+rowEffort+len(row.Hosts)
}
