package sim

import (
	"errors"
	"time"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
)

var (
	errNotLeading = model.Errorf(model.Unavailable, "this controller does not lead")
	voters        = []string{"self", "follower1", "follower2"}
)

// office is one controller, for as long as it believes that it leads. This file
// stands for package node: it connects the real Queue and Quorum to the model of Raft.
type office struct {
	pausable
	name string
	view *state.State

	clock      leader.Clock
	wallOffset time.Duration // how far its wall clock is off

	queue         leader.Queue
	retryTimer    timer
	uncommitted   []byte // the entry in flight, until it is committed
	diskHungUntil time.Duration

	quorum leader.Quorum

	workers   *leader.Workers // nil until the term's Elected has been applied
	loops     []*loop
	scheduled uint64
}

// newController begins a term.
func newController(w *world, name string, view *state.State) *office {
	o := &office{pausable: pausable{w: w}, name: name, view: view}
	o.clock.Start, o.quorum.Self = view.Now.Add(-w.now), voters[0]
	if w.mishap("clock an hour off", name, 2) {
		o.wallOffset = pick(w, -time.Hour, time.Hour)
	}
	o.propose(&state.Elected{}, leader.RetryUntilApplied, func(outcome leader.Outcome) {
		if outcome.Err == nil {
			o.startDispatcher()
		}
	})
	return o
}

func (o *office) clusterTime() model.Time {
	return o.clock.Read(o.w.now, epoch.Add(o.w.now+o.wallOffset))
}

func (o *office) leads() bool { return o.w.raft.leader == o }

func (o *office) propose(command state.Command, mode leader.Mode, done func(leader.Outcome)) {
	o.queue.Push(o.w.now, leader.NewProposal(o.view, command, mode, done))
	o.write()
}

// write hands the queue's next entry, if it has one, to Raft.
func (o *office) write() {
	w := o.w
	commands, deadline := o.queue.Ready(w.now)
	if o.retryTimer.set(o, deadline, o.write); commands == nil {
		return
	}
	if w.mishap("entry refused by Raft", o.name, 8) {
		o.after(w.latency(), func() { o.advance(nil, errors.New("leadership transfer in progress")) })
		return
	}
	o.uncommitted = fsm.Seal(o.clusterTime(), commands)
	delay := w.latency()
	if w.mishap("entry commits late", o.name, 4) {
		delay = w.upTo(pick(w, 50*time.Millisecond, 500*time.Millisecond, 3*time.Second))
	}
	w.maybeFailWithin(2 * delay)
	w.after(delay, o.commit)
}

func (o *office) commit() {
	if hung := o.diskHungUntil - o.w.now; hung > 0 {
		o.w.after(hung, o.commit)
	} else if o.leads() {
		entry := o.w.raft.commit(o.uncommitted)
		o.uncommitted = nil
		o.after(o.w.latency()/8, func() {
			o.setView(entry.view, entry.changes.Workers)
			o.advance(entry.results, nil)
		})
	}
}

func (o *office) advance(results []state.Result, err error) {
	o.queue.Advance(o.w.now, o.view.Index, results, err)
	o.write()
}

func (o *office) diskHangs() bool { return o.w.now < o.diskHungUntil }

// checkDisk starts or ends a stall.
func (o *office) checkDisk() {
	var cause error
	if o.diskHangs() {
		cause = errors.New("the disk hangs")
	}
	o.queue.SetStall(o.w.now, cause)
	o.write()
}

// confirm calls back once a majority has accepted a new heartbeat of this term.
func (o *office) confirm(confirmed func()) {
	_, probes := o.quorum.Request(o.w.now, voters, confirmed)
	o.probe(probes)
}

func (o *office) probe(probes []leader.Probe) {
	w := o.w
	for _, probe := range probes {
		o.after(probe.Delay+w.latency(), func() {
			accepted, delay := o.leads() && !w.mishap("heartbeat fails", o.name, 8), w.latency()
			if !o.leads() && w.percent(50) {
				return // the follower is out of reach
			} else if w.mishap("heartbeat answered late", o.name, 8) {
				delay = w.upTo(time.Second)
			}
			o.after(delay, func() { o.probe(o.quorum.Returned(w.now, probe, accepted)) })
		})
	}
}

// stepDown ends the term, and fails every waiting request.
func (o *office) stepDown() {
	o.stopSilently()
	o.queue.Close(errNotLeading)
	for _, l := range o.loops {
		if l.visit != nil {
			l.visit.answered(nil, errNotLeading)
		}
	}
}

// stopSilently ends the term, and leaves its callers to time out.
func (o *office) stopSilently() {
	o.w.logf(o.name, "is over")
	o.dead = true
	o.w.raft.remove(o)
}

// timer is a deadline that moves often. It adds an event to the simulation only when it moves earlier.
type timer struct {
	deadline time.Duration
	eventAt  time.Duration // 0 if no event is pending
}

func (t *timer) set(o *office, deadline time.Duration, fire func()) {
	if t.deadline = deadline; deadline == leader.Never || t.eventAt != 0 && t.eventAt <= deadline {
		return
	}
	t.eventAt = deadline
	o.after(deadline-o.w.now, func() {
		if t.eventAt != deadline {
			return
		}
		if t.eventAt = 0; t.deadline <= o.w.now {
			fire()
		} else {
			t.set(o, t.deadline, fire)
		}
	})
}
