package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"xce/fsm/model"
)

const (
	// After this many of a user's jobs in a row have failed on a host and then started elsewhere, all of the user's jobs
	// avoid the host. One failure is not enough: that job may just need a directory that the host lacks.
	failuresToAvoidHost = 3
	userFailuresTTL     = time.Hour // how long a UserFailures record is kept after the last failure
	maxFailingUsers     = 256       // the most UserFailures records on one worker
)

// hostTimer is the next time at which one of a worker's UserFailures expires or ends its backoff.
type hostTimer struct {
	at   model.Time
	host string
}

func (t hostTimer) compare(o hostTimer) int {
	return cmp.Or(cmp.Compare(t.at, o.at), strings.Compare(t.host, o.host))
}

func (s *State) indexHostTimer(worker *model.Worker, present bool) {
	due := model.Never
	for _, f := range worker.Failures {
		due = min(due, f.Expires, cmp.Or(f.Until, due))
	}
	if due != model.Never {
		s.hostTimers.SetOrDelete(present, hostTimer{due, worker.Name}, none{})
	}
}

// expireFailures ends the backoffs of a worker that are over, and drops the records that have expired.
func (s *State) expireFailures(name string) {
	worker := *s.Host(name).Worker
	old := worker.Failures
	worker.Failures = nil
	for _, f := range old {
		if f.Until <= s.Now {
			f.Until = 0
		}
		if f.Expires > s.Now {
			worker.Failures = append(worker.Failures, f)
		}
	}
	s.putWorker(&worker)
}

// putFailures replaces a user's record on a worker. A record whose Expires is 0 is removed.
func (s *State) putFailures(host *Host, f model.UserFailures) {
	worker := *host.Worker
	list := slices.Clone(worker.Failures)
	switch i, found := worker.FindFailures(f.UID); {
	case found && f.Expires == 0:
		list = slices.Delete(list, i, i+1)
	case found:
		list[i] = f
	default:
		list = slices.Insert(list, i, f)
	}
	if len(list) > maxFailingUsers {
		first := slices.MinFunc(list, func(a, b model.UserFailures) int { return cmp.Compare(a.Expires, b.Expires) })
		list = slices.DeleteFunc(list, func(f model.UserFailures) bool { return f.UID == first.UID })
	}
	worker.Failures = nilIfEmpty(list)
	s.putWorker(&worker)
}

// renewFailures stores a user's record after a failure, and begins a backoff once failuresToAvoidHost jobs in a row have failed.
func (s *State) renewFailures(host *Host, request *model.Request, f model.UserFailures) {
	f.UID, f.User = request.UID, request.User
	if f.InARow >= failuresToAvoidHost && f.Until == 0 {
		f.Until, f.Pauses = s.endOfBackoff(f.Pauses), f.Pauses+1
	}
	// Round to whole minutes, so that most failures in a burst leave the record unchanged.
	f.Expires = s.Now.Add(userFailuresTTL) - s.Now%model.Time(time.Minute)
	if f != host.FailuresOf(f.UID) {
		s.putFailures(host, f)
	}
}

// noteUserFailure notes a launch that failed on a host, whoever is at fault.
func (s *State) noteUserFailure(name string, request *model.Request) {
	host := s.Host(name)
	f := host.FailuresOf(request.UID)
	f.Since = cmp.Or(f.Since, s.Now)
	s.renewFailures(host, request, f)
}

// blameHost notes that a job which failed on a host has started elsewhere.
func (s *State) blameHost(job *model.Job, failed model.FailedLaunch) {
	host := s.Host(failed.Host)
	if host == nil {
		return
	}
	f := host.FailuresOf(job.Request.UID)
	if f.Since != 0 && f.Since <= failed.Since && f.Job != job.ID {
		f.InARow++
	}
	f.Job, f.Detail = job.ID, failed.Detail
	s.renewFailures(host, job.Request, f)
}

// resetUserFailures records that a job has started on a host, which resets its owner's failures there. If another job of the
// user still avoids the host, its id and detail are kept so that they can be shown.
func (s *State) resetUserFailures(name string, job *model.Job) {
	host := s.Host(name)
	old := host.FailuresOf(job.Request.UID)
	if old.Expires == 0 {
		return
	}
	f := model.UserFailures{UID: old.UID}
	if other := s.unfinished.Get(old.Job); other != nil && other.ID != job.ID {
		if _, listed := other.Relaunch.Find(name); listed {
			f.User, f.Expires, f.Job, f.Detail = old.User, old.Expires, old.Job, old.Detail
		}
	}
	if f != old {
		s.putFailures(host, f)
	}
}
