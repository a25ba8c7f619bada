package model

import (
	"cmp"
	"slices"
)

// Relaunch records the hosts on which a job failed to launch, while the job is tried on others.
type Relaunch struct {
	Failed []FailedLaunch `cbor:",omitempty"` // sorted by host
	// Until is the time until which the job avoids those hosts, or 0 while it may try them again.
	Until  Time  `cbor:",omitempty"`
	Pauses int32 `cbor:",omitempty"` // how many times Until has been set; each back-off is longer than the last
	// Exhausted counts the times that the job has run out of hosts to try since an element last started.
	Exhausted int32 `cbor:",omitempty"`
}

// FailedLaunch is a host on which a job has failed to launch, and has not started since.
type FailedLaunch struct {
	Host    string
	Since   Time   `cbor:",omitempty"`          // of the first failure; 0 if every failure was a fault of the host
	Detail  string `cbor:",omitempty"`          // it may name the owner's files
	AtFault bool   `cbor:"Confirmed,omitempty"` // an element that failed here then started elsewhere, so the host is at fault
}

// Find returns a host's index in Failed, and whether it is listed.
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

// Due returns Until, or 0 if r is nil.
func (r *Relaunch) Due() Time {
	if r == nil {
		return 0
	}
	return r.Until
}

// UserFailures records one user's failed launches on a worker. It affects only that user's jobs, since any user can
// make a launch fail on purpose.
type UserFailures struct {
	UID     uint32
	User    string
	Since   Time `cbor:",omitempty"` // of the first failure since the user's last successful launch here; 0 for none
	Expires Time // when this record is deleted

	// Job, unless 0, is the latest job that failed here and then started elsewhere.
	Job    JobID  `cbor:",omitempty"`
	Detail string `cbor:",omitempty"` // why it failed; it may name the user's files
	InARow int32  `cbor:",omitempty"` // consecutive jobs that failed here and then started elsewhere

	// Until is the time until which the user's jobs avoid the worker, or 0 while they may use it.
	Until  Time  `cbor:",omitempty"`
	Pauses int32 `cbor:",omitempty"` // as in Relaunch
}

// FindFailures returns a user's index in Failures, and whether the user is listed.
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
