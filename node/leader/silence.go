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

// holdFor returns a hold that lets several calls fit in a timeout or lease.
func holdFor(timeout time.Duration) time.Duration { return min(MaxHold, timeout/4) }

// absentAfter is how many holds of silence pause placement on a worker.
const absentAfter = 3

// leaseMargin allows for clocks that run at different rates, and for the kill itself.
func leaseMargin(lease time.Duration) time.Duration { return time.Second + lease/64 }

// Left takes gossip's hint that a worker has gone. It returns a command, or nil.
func (c *Core) Left(view *state.State, name string, incarnation uint64) state.Command {
	host := view.Host(name)
	if host == nil || host.Absent || incarnation < host.Incarnation {
		return nil
	}
	if absent := c.markAbsent(view, host); absent != nil {
		return absent
	}
	return nil
}

// Back takes gossip's hint that a worker has returned or restarted. It returns
// a command, or nil.
func (c *Core) Back(view *state.State, name string, incarnation uint64, now time.Duration) state.Command {
	host := view.Host(name)
	if host == nil {
		return nil
	}
	c.advance(view, now)
	contact := c.contact(view, name)
	if !host.Absent && contact.absentEpoch != host.Epoch && incarnation <= host.Incarnation {
		return nil
	}
	contact.hintedBack = c.activeTime
	return &state.Expect{Worker: name, Incarnation: incarnation}
}

// Overdue returns an Absent or a Lose for each worker that has been silent too long, and how
// soon it must be called again. The caller must have each one applied, or end the term.
func (c *Core) Overdue(view *state.State, now time.Duration) ([]state.Command, time.Duration) {
	c.advance(view, now)
	if c.activeTime < c.nextCheck && c.policyVersion == view.PolicyVersion {
		return nil, c.nextCheck - c.activeTime
	}
	timeout := view.Policy.Settings.WorkerTimeout
	hold := holdFor(timeout)
	c.nextCheck, c.policyVersion = c.activeTime+hold, view.PolicyVersion
	due := func(at time.Duration) bool {
		if at > c.activeTime {
			c.nextCheck = min(c.nextCheck, at)
		}
		return at <= c.activeTime
	}
	maps.DeleteFunc(c.contacts, func(name string, _ *contact) bool { return view.Node(name) == nil })
	var commands []state.Command
	for host := range view.Hosts() {
		contact := c.contact(view, host.Name)
		if due(contact.due + timeout) {
			if wait, hasJobs := leaseWait(view, host); hasJobs && due(contact.lastHeard+wait) {
				if absent := c.markAbsent(view, host); absent != nil {
					commands = append(commands, (*state.Lose)(absent))
				}
			}
		}
		if !host.Absent && due(max(contact.lastHeard, contact.hintedBack)+absentAfter*hold) {
			if absent := c.markAbsent(view, host); absent != nil {
				commands = append(commands, absent)
			}
		}
	}
	return commands, c.nextCheck - c.activeTime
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

// markAbsent returns the command that marks a worker absent, or nil if one is already on its way.
func (c *Core) markAbsent(view *state.State, host *state.Host) *state.Absent {
	contact := c.contact(view, host.Name)
	if contact.absentEpoch == host.Epoch {
		return nil
	}
	contact.absentEpoch = host.Epoch
	return &state.Absent{Worker: host.Name, Epoch: host.Epoch, Told: contact.shownIndex}
}
