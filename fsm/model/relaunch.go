package model

import (
	"cmp"
	"slices"
)

// Relaunch is what a job keeps of its launches that failed, while it looks for a host on which they work.
type Relaunch struct {
	Failed []FailedLaunch `cbor:",omitempty"` // by host
	// Until is the end of the pause during which the job keeps off those hosts, or 0 between pauses.
	Until  Time  `cbor:",omitempty"`
	Pauses int32 `cbor:",omitempty"` // how many there have been
	// Exhausted counts the times that the job has run out of hosts to try since an element last started.
	Exhausted int32 `cbor:",omitempty"`
}

// FailedLaunch is a host on which a job has failed to launch, and has not started since.
type FailedLaunch struct {
	Host      string
	Since     Time   `cbor:",omitempty"` // 0 if only the host's own faults were in the way
	Detail    string `cbor:",omitempty"` // it may name the owner's files
	Confirmed bool   `cbor:",omitempty"` // an element that failed there then started elsewhere
}

// Find returns a host's place in Failed, and whether it is there.
func (r *Relaunch) Find(host string) (int, bool) {
	if r == nil {
		return 0, false
	}
	return slices.BinarySearchFunc(r.Failed, host, func(f FailedLaunch, host string) int { return cmp.Compare(f.Host, host) })
}

// Hosts returns the names in Failed.
func (r *Relaunch) Hosts() (hosts []string) {
	for i := range r.Failed {
		hosts = append(hosts, r.Failed[i].Host)
	}
	return hosts
}

// Due returns Until, or 0 for a job that has no Relaunch.
func (r *Relaunch) Due() Time {
	if r == nil {
		return 0
	}
	return r.Until
}

// UserFailures is what a worker keeps of one user's launches that failed on it.
// It bears on that user's jobs alone, since anyone can make a launch fail on one host.
type UserFailures struct {
	UID     uint32
	User    string
	Since   Time `cbor:",omitempty"` // of the first failure since a launch of theirs worked here; 0 for none
	Expires Time

	// Job, unless 0, is the latest that failed here and then started elsewhere.
	Job    JobID  `cbor:",omitempty"`
	Detail string `cbor:",omitempty"` // why it failed; it may name the user's files
	InARow int32  `cbor:",omitempty"` // the number of such jobs that failed here from Since on

	// Until is the end of the pause during which the user's jobs keep off the worker, or 0 between pauses.
	Until  Time  `cbor:",omitempty"`
	Pauses int32 `cbor:",omitempty"`
}

// FindFailures returns a user's place in Failures, and whether they are there.
func (w *Worker) FindFailures(uid uint32) (int, bool) {
	return slices.BinarySearchFunc(w.Failures, uid, func(f UserFailures, uid uint32) int { return cmp.Compare(f.UID, uid) })
}

// FailuresOf returns a user's record, which is the zero one if there is none.
func (w *Worker) FailuresOf(uid uint32) UserFailures {
	if i, found := w.FindFailures(uid); found {
		return w.Failures[i]
	}
	return UserFailures{}
}
