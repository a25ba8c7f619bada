package events

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/fsm/model"
)

// position identifies an event: the nth of the log entry at an index, counted from 0 and before any filter. As text, it
// is the API's cursor.
type position struct {
	index uint64
	nth   int
}

func (p position) String() string {
	if p.nth == 0 {
		return strconv.FormatUint(p.index, 10)
	}
	return fmt.Sprintf("%d.%d", p.index, p.nth)
}

func parsePosition(text string) (position, error) {
	indexText, nthText, within := strings.Cut(text, ".")
	index, err := strconv.ParseUint(indexText, 10, 63)
	var nth uint64
	if within && err == nil {
		nth, err = strconv.ParseUint(nthText, 10, 31)
	}
	if err != nil {
		return position{}, model.Errorf(model.Invalid,
			"%.40q is no place to read events from; give an index, an event's cursor, %q or %q", text, api.FromOldest, api.FromNow)
	}
	if index == 0 { // the log counts from 1
		return position{index: 1}, nil
	}
	return position{index, int(nth)}, nil
}

// Query filters events, and renders them for one viewer. It is not safe for concurrent use.
type Query struct {
	kinds   []api.EventKind
	user    string
	targets map[model.JobID][]model.Target
	elems   map[model.JobID]model.Elements // what the targets name, once their job has been seen
	viewer  *model.Caller
}

// NewQuery checks a request's filters. A nil viewer is shown no job's private parts.
func NewQuery(request api.EventsRequest, viewer *model.Caller) (*Query, error) {
	for _, kind := range request.Kinds {
		if !slices.Contains(api.EventKinds(), kind) {
			return nil, model.Errorf(model.Invalid, "%.40q is not a kind of event; choose from %v", kind, api.EventKinds())
		}
	}
	targets, err := describe.ParseIDs(request.IDs)
	q := &Query{
		kinds: slices.Compact(slices.Sorted(slices.Values(request.Kinds))), user: request.User, viewer: viewer,
		targets: map[model.JobID][]model.Target{}, elems: map[model.JobID]model.Elements{},
	}
	for _, target := range targets {
		q.targets[target.Job] = append(q.targets[target.Job], target)
	}
	return q, err
}

func (q *Query) matches(raw *rawEvent) bool {
	switch {
	case len(q.kinds) > 0 && !slices.Contains(q.kinds, raw.kind):
		return false
	case raw.job == nil:
		return q.user == "" && len(q.targets) == 0
	case q.user != "" && q.user != raw.job.Request.User:
		return false
	case len(q.targets) == 0:
		return true
	}
	named := q.named(raw.job)
	switch {
	case len(named) == 0 || raw.elems == nil:
		return len(named) > 0
	case raw.run != nil:
		return named.Has(raw.run.ID.Ref.Elem)
	}
	return len(raw.elems.Intersect(named)) > 0
}

// named returns the elements of a job that the query names.
func (q *Query) named(job *model.Job) model.Elements {
	elems, known := q.elems[job.ID]
	if targets := q.targets[job.ID]; !known && len(targets) > 0 {
		elems = describe.NamedElements(job, targets)
		q.elems[job.ID] = elems
	}
	return elems
}

// render converts an event for the viewer, except for its position and time.
func (q *Query) render(raw *rawEvent) api.Event {
	event := api.Event{Kind: raw.kind, Worker: raw.worker, State: raw.status, Attempt: raw.attempt, Reason: raw.reason, Detail: raw.detail}
	job := raw.job
	if job == nil {
		return event
	}
	request := job.Request
	if raw.run != nil {
		request, event.Hosts = raw.run.Request, raw.run.Allocation.Hosts()
		if raw.run.Ended != 0 && raw.run.Code != model.NoCode {
			event.ExitCode = new(raw.run.Code)
		}
	}
	event.ID, event.Elements = label(job, raw.elems)
	event.Name, event.User, event.Queue, event.Project = job.Name, request.User, request.Queue, request.Project
	switch raw.kind {
	case api.EventEnded:
		event.State = outcome(raw.reason != "")
	case api.EventArrayEnded:
		event.State, event.Detail = outcome(job.Failed > 0), fmt.Sprintf("%d of %d failed", job.Failed, job.Array.Size())
	}
	if raw.run != nil && raw.run.Ended != 0 && (q.viewer == nil || !q.viewer.Owns(job)) {
		event.Detail = raw.run.PublicDetail()
	}
	return event
}

// label returns the id of some elements as users write it and, for an array, their number. No elements means the whole job.
func label(job *model.Job, elems model.Elements) (string, int32) {
	switch count := elems.Count(); {
	case job.Array == nil:
		return job.ID.String(), 0
	case count == 0:
		return job.ID.String(), job.Array.Size()
	case count == 1:
		return job.DisplayID(elems[0].From), 1
	default:
		return fmt.Sprintf("%d_[%s]", job.ID, job.Array.Format(elems)), count
	}
}

func outcome(failed bool) string {
	if failed {
		return string(model.Exit)
	}
	return string(model.Done)
}
