package model

import "time"

// AdminLocks records the changes that admins have made to another user's job, and that the owner may not undo. A zero
// field locks nothing.
type Restrictions struct {
	// An element stays in Held and Stopped after it ends, so that its owner cannot escape them by killing and requeueing it.
	Held    Elements `cbor:",omitzero"`
	Stopped Elements `cbor:",omitzero"`

	MaxPriority *int32    `cbor:",omitempty"`
	TimeCuts    []TimeCut `cbor:"TimeCuts,omitempty"` // no element has more than one
	MaxThrottle int32     `cbor:",omitempty"`
	NotBefore   Time      `cbor:",omitempty"`        // the earliest Begin that the owner may set
	Queue       bool      `cbor:"Queue,omitempty"`   // the owner may not change the job's queue
	Project     bool      `cbor:"Project,omitempty"` // the owner may not change the job's project
}

// TimeLimitCap is the longest time limit that the owner may give some elements.
type TimeCut struct {
	Elements Elements
	Limit    time.Duration
}

// AdminLocks returns a copy of the job's locks.
func (j *Job) Restrictions() Restrictions {
	if j.Restricted == nil {
		return Restrictions{}
	}
	return *j.Restricted
}

// SetAdminLocks replaces the job's locks.
func (j *Job) Restrict(r Restrictions) {
	j.Restricted = nil
	if r.Held.Count()+r.Stopped.Count() > 0 || len(r.TimeCuts) > 0 || r.MaxPriority != nil || r.MaxThrottle != 0 || r.NotBefore != 0 || r.Queue || r.Project {
		j.Restricted = &r
	}
}

// HeldOrStoppedByAdmin reports whether an admin's hold or stop applies to an element.
func (j *Job) ByAdmin(elem int32) bool {
	return j.Restricted != nil && (j.Restricted.Held.Has(elem) || j.Restricted.Stopped.Has(elem))
}

// RequestFor returns the request with which an element starts: the job's, with a lower time limit if an admin has
// capped that element's.
func (j *Job) RequestFor(elem int32) *Request {
	for _, capped := range j.Restrictions().TimeCuts {
		if capped.Elements.Has(elem) && (j.Request.Limit == 0 || j.Request.Limit > capped.Limit) {
			request := *j.Request
			request.Limit = capped.Limit
			return &request
		}
	}
	return j.Request
}
