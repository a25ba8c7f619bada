package model

import "time"

// Restrictions is what admins have done to another user's job that its owner may not undo.
// A zero field restricts nothing.
type Restrictions struct {
	// An element stays in these two when it ends, so that it cannot be killed and requeued.
	Held    Elements `cbor:",omitzero"`
	Stopped Elements `cbor:",omitzero"`

	MaxPriority *int32    `cbor:",omitempty"`
	TimeCuts    []TimeCut `cbor:",omitempty"` // no element is in two
	MaxThrottle int32     `cbor:",omitempty"`
	NotBefore   Time      `cbor:",omitempty"`
	Queue       bool      `cbor:",omitempty"` // it stays in its queue
	Project     bool      `cbor:",omitempty"` // it stays in its project
}

// TimeCut is the longest time limit that some elements may have.
type TimeCut struct {
	Elements Elements
	Limit    time.Duration
}

// Restrictions returns a copy of the job's.
func (j *Job) Restrictions() Restrictions {
	if j.Restricted == nil {
		return Restrictions{}
	}
	return *j.Restricted
}

// Restrict replaces the job's restrictions.
func (j *Job) Restrict(r Restrictions) {
	j.Restricted = nil
	if r.Held.Count()+r.Stopped.Count() > 0 || len(r.TimeCuts) > 0 || r.MaxPriority != nil || r.MaxThrottle != 0 || r.NotBefore != 0 || r.Queue || r.Project {
		j.Restricted = &r
	}
}

// ByAdmin reports whether an admin has held or stopped an element that has not ended.
func (j *Job) ByAdmin(elem int32) bool {
	return j.Restricted != nil && (j.Restricted.Held.Has(elem) || j.Restricted.Stopped.Has(elem))
}

// RequestFor returns the request with which an element starts: the job's, unless an admin has cut that element's time.
func (j *Job) RequestFor(elem int32) *Request {
	for _, cut := range j.Restrictions().TimeCuts {
		if cut.Elements.Has(elem) && (j.Request.Limit == 0 || j.Request.Limit > cut.Limit) {
			request := *j.Request
			request.Limit = cut.Limit
			return &request
		}
	}
	return j.Request
}
