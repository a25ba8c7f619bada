// Package leader is what the elected controller decides, as a pure core: views,
// calls, hints and times go in, and commands and replies come out.
//
// It keeps only what the log cannot know: when each worker was last heard, what
// it has been told, and what its tasks use. A new leader starts with none of
// that, and so waits out every timeout afresh.
package leader

import (
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

// Core serves one term. It is not safe for concurrent use, and the views that
// it is given must not go back.
type Core struct {
	term     uint64
	contacts map[string]*contact

	activeTime time.Duration // how long it has led, less any time in which this process was paused
	lastNow    time.Duration // the caller's clock when activeTime was last advanced

	nextCheck     time.Duration // on activeTime: when a worker may next be overdue
	policyVersion uint64        // of the policy that nextCheck was computed from
}

// contact is what this leader knows of one worker. Its times are on activeTime, except for sampled.
type contact struct {
	node                  string // the id, since a name can pass to another node
	incarnation, sequence uint64
	lastHeard             time.Duration
	due                   time.Duration // when its next call is; until then the last may be on hold
	hintedBack            time.Duration // when gossip last said that it was back
	shownIndex            uint64        // the latest view that it may have been shown
	// absentEpoch is the epoch in which it was found absent. Until that Absent or Lose
	// has been applied, which ends the epoch, its calls get no reply.
	absentEpoch uint64

	samples []model.RatedSample // by id
	sampled time.Duration       // when they arrived, on the caller's clock
	load    *model.HostLoad
}

// New begins a term, from a view in which its Elected has been applied. All
// times that a Core is given are on one monotonic clock.
func New(view *state.State, now time.Duration) *Core {
	return &Core{term: view.Term, contacts: map[string]*contact{}, lastNow: now}
}

// Next returns the command that the view needs next, a plan or a Tick, or nil. The caller
// has it applied before asking again.
func Next(view *state.State, clock model.Time) state.Command {
	if plan := sched.Pass(view); !plan.Empty() {
		return plan
	}
	if view.NextDue() <= clock {
		return &state.Tick{}
	}
	return nil
}

// advance moves the core's own clock. Overdue is asked at least once a hold, so
// a longer gap means that this process was paused, and that is not the workers' silence.
func (c *Core) advance(view *state.State, now time.Duration) {
	c.activeTime += min(now-c.lastNow, holdFor(view.Policy.Settings.WorkerTimeout))
	c.lastNow = now
}

func (c *Core) contact(view *state.State, name string) *contact {
	node := view.Node(name).ID
	if known := c.contacts[name]; known == nil || known.node != node {
		c.contacts[name] = &contact{node: node, lastHeard: c.activeTime, due: c.activeTime + CallTimeout, shownIndex: c.term}
	}
	return c.contacts[name]
}
