package model

import "time"

// Restrictions is what admins have done to another user's job that its owner may not undo.
// A zero field restricts nothing.
type Restrictions struct {
	// An element stays in these two when it ends, so that it cannot be killed and requeued.
	Held    Elements `cbor:",omitzero"`
	Stopped Elements `cbor:",omitzero"`

	MaxPriority *int32        `cbor:",omitempty"`
	MaxTime     time.Duration `cbor:",omitempty"`
	MaxThrottle int32         `cbor:",omitempty"`
	NotBefore   Time          `cbor:",omitempty"`
	Queue       bool          `cbor:",omitempty"` // it stays in its queue
	Project     bool          `cbor:",omitempty"` // it stays in its project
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
	if len(r.Held)+len(r.Stopped) > 0 || r.MaxPriority != nil || r.MaxTime != 0 || r.MaxThrottle != 0 || r.NotBefore != 0 || r.Queue || r.Project {
		j.Restricted = &r
	}
}

// ByAdmin reports whether an admin has held or stopped an element that has not ended.
func (j *Job) ByAdmin(elem int32) bool {
	return j.Restricted != nil && (j.Restricted.Held.Has(elem) || j.Restricted.Stopped.Has(elem))
}
