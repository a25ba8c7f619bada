package state

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"xce/fsm/model"
)

// A host cannot tell whether a launch that fails on it would work on another, and recordings hold
// no paths, so the state finds out by trying. The job's request lists the hosts that have failed it,
// which gives it a class of its own, and Claim keeps it off them.
const (
	// An element ends as launch-failed after so many failures, not counting those on hosts known to be at fault.
	maxFailedLaunches = 16
	maxFailedOn       = 64  // hosts, counting those
	maxFailedHosts    = 128 // that one job keeps off
	// A job that has run out of hosts so many times, with no element starting, tries each further element once.
	maxExhausted = 4
	// relaunchWait is how long a job that has started nowhere, and has failed on most of its hosts, waits for room on the others.
	relaunchWait = 5 * time.Minute
	// A job that has started nowhere stops preempting others once it has failed on so many hosts.
	failuresToStopPreempting = 2

	// A host is tried again after a pause, which is twice as long each time.
	firstPause   = 10 * time.Second
	longestPause = 5 * time.Minute

	maxFailureDetail = 512
)

// relaunchPause stands for an element in the timer of a job's Relaunch.
const relaunchPause = -3

func (s *State) endOfPause(earlier int32) model.Time {
	return s.Now.Add(min(firstPause<<min(earlier, 16), longestPause))
}

// relaunchOf returns a copy of a job's Relaunch, to be changed.
func relaunchOf(job *model.Job) *model.Relaunch {
	if job.Relaunch == nil {
		return &model.Relaunch{}
	}
	r := *job.Relaunch
	r.Failed = slices.Clone(r.Failed)
	return &r
}

// putRelaunch stores a job's Relaunch, and the hosts that its request rules out for that.
func (s *State) putRelaunch(id model.JobID, r *model.Relaunch, lastResort bool) {
	if len(r.Failed) == 0 {
		*r, lastResort = model.Relaunch{Exhausted: r.Exhausted}, false
	}
	var failed []string
	if r.Until != 0 {
		failed = r.Hosts()
	}
	s.editJob(id, func(job *model.Job) {
		job.Relaunch = r
		job.Request = job.Request.WithTrials(failed, lastResort, !job.Launched && s.unexplainedFailures(job) >= failuresToStopPreempting)
		if len(r.Failed) == 0 && r.Exhausted == 0 {
			job.Relaunch = nil
		}
	})
}

// unexplainedFailures counts the hosts that have failed a job, and are not known to be at fault.
func (s *State) unexplainedFailures(job *model.Job) (n int) {
	for _, failed := range job.Relaunch.Failed {
		if failed.Since != 0 && !s.atFault(job, failed.Host) {
			n++
		}
	}
	return n
}

func clearFailedLaunches(job *model.Job) {
	job.Relaunch, job.Request = nil, job.Request.WithFailed(nil, false)
}

// endPause lets a job try the hosts that have failed it again.
func (s *State) endPause(job *model.Job) {
	r := relaunchOf(job)
	r.Until = 0
	s.putRelaunch(job.ID, r, job.Request.LastResort)
}

// launchFailed keeps a job off a host that could not launch its command. The run is being edited.
func (s *State) launchFailed(run *model.Run, host string, status model.Status) {
	job := s.Job(run.ID.Ref.Job)
	r := relaunchOf(job)
	i, listed := r.Find(host)
	if !listed {
		r.Failed = slices.Insert(r.Failed, i, model.FailedLaunch{Host: host})
	}
	if status.Outcome == model.Unlaunched {
		at, again := slices.BinarySearch(run.FailedOn, host)
		if !again && len(run.FailedOn) < maxFailedOn {
			run.FailedOn = slices.Insert(slices.Clone(run.FailedOn), at, host)
		}
		// A trial after a pause tells nothing new. A failure where other elements have started since does.
		if trial := again && listed; !trial && !s.atFault(job, host) {
			run.FailedLaunches++
		}
		if failed := &r.Failed[i]; failed.Since == 0 {
			failed.Since, failed.Detail = s.Now, strings.ToValidUTF8(status.Detail[:min(len(status.Detail), maxFailureDetail)], "")
		}
		s.userFailed(host, run.Request)
	}
	if len(r.Failed) > maxFailedHosts {
		r.Exhausted, r.Failed = r.Exhausted+1, []model.FailedLaunch{r.Failed[i]}
	}
	if r.Until == 0 {
		r.Until, r.Pauses = s.endOfPause(r.Pauses), r.Pauses+1
	}
	s.putRelaunch(job.ID, r, job.Request.LastResort)
}

// atFault reports whether a host is known to fail launches, of this job or its owner, that work elsewhere.
func (s *State) atFault(job *model.Job, name string) bool {
	if i, listed := job.Relaunch.Find(name); listed && job.Relaunch.Failed[i].Confirmed {
		return true
	}
	host := s.Host(name)
	return host != nil && host.FailuresOf(job.Request.UID).InARow > 0
}

// launched notes that a task of a run's command has started on a host.
func (s *State) launched(run *model.Run, host string) {
	job := s.Job(run.ID.Ref.Job)
	s.userLaunched(host, job)
	if job.Array != nil && !job.Launched {
		job = s.editJob(job.ID, func(job *model.Job) { job.Launched = true })
	}
	if job.Relaunch == nil {
		return
	}
	if i, listed := job.Relaunch.Find(host); listed || job.Relaunch.Exhausted > 0 || job.Launched && job.Request.NoPreempt {
		r := relaunchOf(job)
		if r.Exhausted = 0; listed {
			r.Failed = slices.Delete(r.Failed, i, i+1)
		}
		s.putRelaunch(job.ID, r, job.Request.LastResort)
	}
	s.confirmFailures(run)
}

// confirmFailures marks as at fault the hosts on which a run's element failed, now that it has started on another.
func (s *State) confirmFailures(run *model.Run) {
	for _, host := range run.FailedOn {
		job := s.Job(run.ID.Ref.Job)
		if i, listed := job.Relaunch.Find(host); listed && !job.Relaunch.Failed[i].Confirmed {
			r := relaunchOf(job)
			r.Failed[i].Confirmed = true
			s.putRelaunch(job.ID, r, job.Request.LastResort)
			s.blameHost(job, r.Failed[i])
		}
	}
}

// decideRelaunch decides whether an element whose launch has failed waits for another host, or ends.
// The run is being edited, and its last task has gone.
func (s *State) decideRelaunch(run *model.Run) {
	own := func(host string) bool { return slices.Contains(run.FailedOn, host) }
	// Another rank may have been reported as running before this one failed.
	if run.Ran && len(run.Unconfirmed) == 0 && slices.ContainsFunc(s.Step(run.ID.Ref, 0).Shares, func(i int32) bool { return !own(run.Allocation.Shares[i].Host) }) {
		s.confirmFailures(run)
	}
	job := s.Job(run.ID.Ref.Job)
	r := relaunchOf(job)
	atFault := func(host string) bool { return s.atFault(job, host) }
	unexplained := slices.DeleteFunc(slices.Clone(run.FailedOn), atFault)
	failingFor := func(host string, long time.Duration) bool {
		i, listed := r.Find(host)
		return listed && r.Failed[i].Since != 0 && s.Now.Sub(r.Failed[i].Since) >= long
	}
	overdue := !job.Launched && run.Attempt == 1 && slices.ContainsFunc(unexplained, func(host string) bool {
		return failingFor(host, relaunchWait) && slices.Contains(run.Allocation.Hosts(), host)
	})
	if overdue && 2*s.unexplainedFailures(job) > s.countHostsFor(job.Request) {
		r.Exhausted = maxExhausted
	}
	// If only hosts that are at fault have failed it, it waits even for one that is away.
	fitsWithout := func(failed []string) bool {
		return s.couldRun(job.Request.WithFailed(failed, true), len(unexplained) == 0)
	}
	keep := func(wanted func(host string) bool) {
		r.Failed = slices.DeleteFunc(r.Failed, func(f model.FailedLaunch) bool { return !wanted(f.Host) })
	}

	switch {
	case run.Ran && !run.Request.Rerunnable, r.Exhausted >= maxExhausted && len(unexplained) > 0,
		run.FailedLaunches >= maxFailedLaunches, len(run.FailedOn) >= maxFailedOn, !fitsWithout(run.FailedOn):
		run.Disposition, run.Ran = model.Finish, true
		r.Exhausted++
		keep(func(host string) bool { return atFault(host) || r.Exhausted < maxExhausted && !own(host) })
		if job.Array != nil && !fitsWithout(r.Hosts()) {
			r.Failed = nil // the other elements have no better host to wait for
		}
		s.putRelaunch(job.ID, r, job.Request.LastResort)
		return
	case !fitsWithout(r.Hosts()):
		// Other elements have failed on the hosts that are left, perhaps for reasons of their own.
		r.Exhausted++
		if keep(func(host string) bool { return atFault(host) || own(host) }); !fitsWithout(r.Hosts()) {
			keep(own)
		}
	}
	s.putRelaunch(job.ID, r, !s.couldRun(job.Request.WithFailed(r.Hosts(), false), false))
	triedAgain := func(host string) bool { return failingFor(host, firstPause) && !atFault(host) }
	if job.Launched && !run.Ran && r.Until != 0 && job.Waiting.Count() > job.Delayed.Count() && slices.ContainsFunc(run.Allocation.Hosts(), triedAgain) {
		run.NotBefore = r.Until.Add(time.Second) // so that another element makes the next trial
	}
}

// countHostsFor returns the number of hosts that could take a task of a request if no job ran.
func (s *State) countHostsFor(request *model.Request) (n int) {
	vacant := s.Vacant()
	claim := vacant.Claim(request.WithFailed(nil, true), s.Now)
	for host := range vacant.Hosts() {
		if claim.Check(host, 1).Cause == Clear {
			n++
		}
	}
	return n
}

// couldRun reports whether there would be hosts for a request if no job ran. It counts
// those that are reconciling and, if asked to, those that are drained, reserved or out of contact.
func (s *State) couldRun(request *model.Request, evenAway bool) bool {
	vacant := s.Vacant()
	claim := vacant.Claim(request, s.Now)
	least, most := int32(1), request.Tasks
	if request.Hosts > 0 {
		least, most = request.Tasks/request.Hosts, (request.Tasks+request.Hosts-1)/request.Hosts
	}
	fits := func(host *Host, tasks int32) bool {
		cause := claim.Check(host, tasks).Cause
		return cause == Clear || evenAway && cause == Reserved
	}
	var hosts, spare int32 // that take the least, and the tasks that they take beyond it
	for host := range vacant.Hosts() {
		if state := host.State(); state != model.WorkerOK && (evenAway || state == model.Reconciling && !host.Draining) {
			host = &Host{Worker: &model.Worker{Name: host.Name, Offer: host.Offer, Reported: true, Failures: host.Failures}}
		}
		if !fits(host, least) {
			continue
		}
		hosts++
		spare += int32(sort.Search(int(most-least), func(n int) bool { return !fits(host, least+int32(n)+1) }))
		if hosts >= request.Hosts && cmp.Or(request.Hosts, hosts)*least+spare >= request.Tasks {
			return true
		}
	}
	return false
}
