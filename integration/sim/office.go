package sim

import (
	"slices"
	"time"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
)

var errNotLeading = model.Errorf(model.Unavailable, "this controller does not lead")

// office is one controller for as long as it believes that it leads.
type office struct {
	pausable
	name  string
	view  *state.State
	core  *leader.Core  // nil until it is ready
	ahead time.Duration // its clock for entries, against true time

	queued      []proposal
	flying      []proposal // in the one entry that is on its way
	uncommitted []byte     // that entry, until it is committed
	unconfirmed []func(error)
	visits      []*visit // calls that wait for news

	planning       bool
	tick, watchdog alarm
}

type proposal struct {
	command []byte
	done    func(state.Result, error)
}

func newOffice(w *world, name string, view *state.State) *office {
	o := &office{pausable: pausable{w: w}, name: name, view: view}
	if w.mishap("clock an hour off", name, 2) {
		o.ahead = pick(w, -time.Hour, time.Hour)
	}
	o.ahead = max(o.ahead, view.Now.Sub(epoch)-w.now)
	return o
}

// announce begins the term. The leader takes calls once its Elected has been applied.
func (o *office) announce() {
	o.propose(&state.Elected{}, func(_ state.Result, err error) {
		if err == nil {
			o.core = leader.New(o.view, o.w.now)
		}
	})
}

func (o *office) clock() model.Time { return epoch.Add(o.w.now + o.ahead) }

func (o *office) leads() bool { return o.w.raft.leader == o }

// propose queues a command. What comes while one entry is committed makes the next.
func (o *office) propose(command state.Command, done func(state.Result, error)) {
	encoded, err := fsm.EncodeCommand(command)
	o.w.must(err)
	o.queued = append(o.queued, proposal{encoded, done})
	o.write()
}

func (o *office) write() {
	if o.flying != nil || o.queued == nil {
		return
	}
	o.flying, o.queued = o.queued, nil
	if !o.leads() {
		return
	}
	var commands [][]byte
	for _, p := range o.flying {
		commands = append(commands, p.command)
	}
	o.uncommitted = fsm.Seal(o.clock(), commands)
	delay := o.w.latency()
	if o.w.mishap("entry commits late", o.name, 4) {
		delay = o.w.upTo(pick(o.w, 50*time.Millisecond, 500*time.Millisecond, 3*time.Second))
	}
	o.w.strikeWithin(2 * delay)
	o.w.after(delay, func() {
		if o.leads() {
			entry := o.w.raft.commit(o.uncommitted)
			o.uncommitted = nil
			o.after(o.w.latency()/8, func() { o.apply(entry) })
		}
	})
}

func (o *office) apply(entry applied) {
	o.view = entry.view
	for i, p := range o.flying {
		p.done(entry.results[i], nil)
	}
	o.flying = nil
	for _, v := range slices.Clone(o.visits) {
		if slices.Contains(entry.changes.Workers, v.request.Worker) {
			o.after(o.w.latency()/8, func() { o.answer(v) })
		}
	}
	o.watchWorkers()
	o.schedule()
	o.write()
}

// confirm calls back once a quorum has accepted this term afresh, or the term has ended.
func (o *office) confirm(done func(error)) {
	o.after(o.w.latency(), func() {
		if o.leads() {
			o.after(o.w.latency(), func() { done(nil) })
		} else {
			o.unconfirmed = append(o.unconfirmed, done)
		}
	})
}

// schedule makes a pass over each new view, once the last pass has been applied.
func (o *office) schedule() {
	if o.planning {
		return
	}
	command := leader.Next(o.view, o.clock())
	if command == nil {
		o.tick.set(o, min(o.view.NextDue().Sub(o.clock()), time.Hour), o.schedule)
		return
	}
	if plan, ok := command.(*state.Schedule); ok {
		o.w.raft.log[plan.View].plan = plan
	}
	o.planning = true
	delay := o.w.latency() / 4
	if o.w.mishap("slow pass", o.name, 1) {
		delay = o.w.upTo(time.Second)
	}
	o.after(delay, func() { o.propose(command, func(state.Result, error) { o.planning = false }) })
}

func (o *office) watchWorkers() {
	verdicts, next := o.core.Overdue(o.view, o.w.now)
	for _, verdict := range verdicts {
		if lose, ok := verdict.(*state.Lose); ok && o.leads() {
			o.w.truth.givingUp(o.w.host(lose.Worker), o.view.Policy.Settings.WorkerTimeout)
		}
		o.insist(verdict)
	}
	o.watchdog.set(o, next, o.watchWorkers)
}

func (o *office) insist(command state.Command) {
	if command != nil {
		o.propose(command, func(state.Result, error) {})
	}
}

func (o *office) hint(worker string, incarnation uint64, left bool) {
	switch {
	case o.core == nil:
	case left:
		o.insist(o.core.Left(o.view, worker, incarnation))
	default:
		o.insist(o.core.Back(o.view, worker, incarnation, o.w.now))
	}
}

// stepDown ends the term, and tells all who wait.
func (o *office) stepDown() {
	o.vanish()
	for _, p := range slices.Concat(o.flying, o.queued) {
		p.done(state.Result{}, errNotLeading)
	}
	for _, done := range o.unconfirmed {
		done(errNotLeading)
	}
	for _, v := range o.visits {
		v.answered(nil, errNotLeading)
	}
}

// vanish ends the term without a word.
func (o *office) vanish() {
	o.w.logf(o.name, "is over")
	o.dead = true
	o.w.raft.dismiss(o)
}

// alarm is a timer that is set often. It rings at the earliest time that it was set for.
type alarm struct {
	pending bool
	at      time.Duration
}

func (a *alarm) set(o *office, d time.Duration, ring func()) {
	at := o.w.now + d
	if a.pending && a.at <= at {
		return
	}
	a.pending, a.at = true, at
	o.after(d, func() {
		if a.pending && a.at == at {
			a.pending = false
			ring()
		}
	})
}
