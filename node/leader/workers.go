package leader

import (
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// Workers is what a leader knows of its workers and does not log: when each last called, what it has been
// sent, and what its tasks use. A new leader starts with none of that, and so restarts every timeout.
//
// Each view that it is given must be no older than the last, and the commands that it returns must be queued in the same order.
type Workers struct {
	term     uint64
	contacts map[string]*contact

	activeTime time.Duration // how long it has led, less any time in which this process was paused
	lastNow    time.Duration // the caller's clock when activeTime was last advanced

	nextCheck     time.Duration // on activeTime: when a worker may next be overdue
	policyVersion uint64        // of the policy that nextCheck was computed from
}

// contact is what this leader knows of one worker. Its times are on activeTime, except for sampled.
type contact struct {
	node                  string // the node's id, since a name can pass to another node
	incarnation, sequence uint64
	lastHeard             time.Duration
	nextCallDue           time.Duration // when its next call is due; until then its last call may still be a long poll
	gossipBackAt          time.Duration // when gossip last said that it was back
	lastSentIndex         uint64        // of the latest view that it may have been sent
	// absentEpoch is the host's Epoch when this leader found it absent. Until that Absent or Lose
	// has been applied, which ends the epoch, its calls get no reply.
	absentEpoch uint64

	samples []model.RatedSample // sorted by task id
	sampled time.Duration       // when they arrived, on the caller's clock
	load    *model.HostLoad
}

// NewWorkers begins a term, from a view in which its Elected has been applied.
func NewWorkers(view *state.State, now time.Duration) *Workers {
	return &Workers{term: view.ElectionIndex, contacts: map[string]*contact{}, lastNow: now}
}

// advance updates activeTime. Step is called at least every holdFor, so a longer
// gap means that this process was paused, which must not count as the workers' silence.
func (w *Workers) advance(view *state.State, now time.Duration) {
	w.activeTime += min(now-w.lastNow, holdFor(view.Policy.Settings.WorkerTimeout))
	w.lastNow = now
}

func (w *Workers) contact(view *state.State, name string) *contact {
	node := view.Node(name).ID
	if known := w.contacts[name]; known == nil || known.node != node {
		w.contacts[name] = &contact{node: node, lastHeard: w.activeTime, nextCallDue: w.activeTime + CallTimeout, lastSentIndex: w.term}
	}
	return w.contacts[name]
}
