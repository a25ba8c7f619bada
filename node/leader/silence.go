package leader

import (
	"maps"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// MaxHold is the longest that a worker's call is held open while nothing changes, as a long poll.
const MaxHold = 5 * time.Second

// CallTimeout is how long a worker waits on a controller that neither answers nor
// hangs up. For that long after an election, it may still be waiting on the last leader.
const CallTimeout = 3 * MaxHold

// holdFor returns how long to hold a call, so that several calls fit in timeout, which is worker_timeout or a lease.
func holdFor(timeout time.Duration) time.Duration { return min(MaxHold, timeout/4) }

// absentAfter is how long a worker may be silent before it gets no new jobs, as a multiple of holdFor.
const absentAfter = 3

// leaseMargin allows for clocks that run at different rates, and for the kill itself.
func leaseMargin(lease time.Duration) time.Duration { return time.Second + lease/64 }

// Hint takes gossip's report that a worker has left or, if left is false, has returned or restarted. It sets only MustLog.
func (w *Workers) Hint(in Input, name string, incarnation uint64, left bool) (ready Ready) {
	host := in.View.Host(name)
	if host == nil {
		return ready
	}
	w.advance(in.View, in.Now)
	switch contact := w.contact(in.View, name); {
	case left && !host.Absent && incarnation >= host.Incarnation && contact.absentEpoch != host.Epoch:
		ready.MustLog = []state.Command{contact.markAbsent(host)}
	case !left && (host.Absent || incarnation > host.Incarnation || contact.absentEpoch == host.Epoch):
		contact.gossipBackAt = w.activeTime
		ready.MustLog = []state.Command{&state.WorkerReturned{Worker: name, Incarnation: incarnation}}
	}
	return ready
}

// Step logs an Absent or a DeclareLost for each worker that has been silent too long.
func (w *Workers) Step(in Input) Ready {
	var commands []state.Command
	if w.advance(in.View, in.Now); w.activeTime >= w.nextCheck || w.policyVersion != in.View.PolicyVersion {
		commands = w.overdue(in.View)
	}
	return Ready{MustLog: commands, Deadline: in.Now + w.nextCheck - w.activeTime, WakeOn: ViewChanged}
}

// overdue returns an Absent or a DeclareLost for each worker that is due one, and sets nextCheck.
func (w *Workers) overdue(view *state.State) (commands []state.Command) {
	timeout := view.Policy.Settings.WorkerTimeout
	hold := holdFor(timeout)
	w.nextCheck, w.policyVersion = w.activeTime+hold, view.PolicyVersion
	due := func(at time.Duration) bool {
		if at > w.activeTime {
			w.nextCheck = min(w.nextCheck, at)
		}
		return at <= w.activeTime
	}
	maps.DeleteFunc(w.contacts, func(name string, _ *contact) bool { return view.Node(name) == nil })
	for host := range view.Hosts() {
		contact := w.contact(view, host.Name)
		if due(contact.nextCallDue + timeout) {
			if wait, hasJobs := leaseWait(view, host); hasJobs && due(contact.lastHeard+wait) && contact.absentEpoch != host.Epoch {
				commands = append(commands, (*state.DeclareLost)(contact.markAbsent(host)))
			}
		}
		if !host.Absent && due(max(contact.lastHeard, contact.gossipBackAt)+absentAfter*hold) && contact.absentEpoch != host.Epoch {
			commands = append(commands, contact.markAbsent(host))
		}
	}
	return commands
}

// leaseWait returns how long a host must be silent before any lease that it
// holds has surely run out, and whether any job still depends on it.
func leaseWait(view *state.State, host *state.Host) (wait time.Duration, hasJobs bool) {
	for run := range view.RunsOn(host.Name) {
		hasJobs = hasJobs || run.Disposition == model.Undecided
		if run.Lease > 0 {
			wait = max(wait, run.Lease+leaseMargin(run.Lease))
		}
	}
	for range view.TasksOn(host.Name) {
		return wait, true
	}
	return wait, hasJobs
}

// markAbsent returns the command that marks a worker absent. Callers check absentEpoch, so that at most one is logged per Host.Epoch.
func (c *contact) markAbsent(host *state.Host) *state.Absent {
	c.absentEpoch = host.Epoch
	return &state.Absent{Worker: host.Name, Epoch: host.Epoch, LastSentIndex: c.lastSentIndex}
}
