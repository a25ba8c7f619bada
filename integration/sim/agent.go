package sim

import (
	"time"

	"xce/agent/supervisor/protocol"
	"xce/agent/worker"
	"xce/fsm/model"
	"xce/node/leader"
)

// As in package worker.
const (
	callTimeout  = leader.CallTimeout
	firstPause   = 10 * time.Millisecond
	longestPause = 400 * time.Millisecond
)

// agent drives a worker's core, as worker.Worker does.
type agent struct {
	pausable
	host  *host
	node  string
	core  *worker.Core
	link  *link
	call  *call // the one whose answer it waits for
	pause time.Duration
}

type call struct {
	host    *host
	node    string
	request *model.SyncRequest
	asked   time.Duration // on the boot clock
	hungUp  bool          // and the controller knows it
}

// link is one connection between an agent and a supervisor.
type link struct {
	agent   *agent
	drained time.Duration     // when all orders sent so far will have arrived
	updates []protocol.Update // on their way to the agent
}

func (l *link) send(update protocol.Update) {
	l.updates = append(l.updates, update)
	l.agent.after(l.agent.w.latency()/8, func() {
		next := l.updates[0] // in order, whichever delay is over first
		l.updates = l.updates[1:]
		l.agent.observe(l, next)
	})
}

func newAgent(h *host, offer model.Offer) *agent {
	a := &agent{pausable: pausable{w: h.w}, host: h, node: h.nodeID()}
	a.core = worker.NewCore(worker.Identity{Name: h.name, Incarnation: h.incarnation, Offer: offer})
	a.connect()
	return a
}

func (a *agent) connect() {
	a.link = &link{agent: a}
	a.core.Adopt(a.host.supervisor.admit(a.link))
	a.exchange()
}

// reconnect follows the supervisor's death.
func (a *agent) reconnect() {
	a.hangUp()
	a.link = nil
	a.after(firstPause, a.connect)
}

func (a *agent) exchange() {
	w, h := a.w, a.host
	c := &call{host: h, node: a.node, request: a.core.Call(), asked: h.bootClock()}
	a.call = c
	answer := func(reply *model.SyncReply, err error) {
		a.run(func() {
			if a.call == c {
				a.hear(c, reply, err)
			}
		})
	}
	broken := func() { answer(nil, errReset) }
	w.after(callTimeout, broken)
	w.reach(&h.wire, func(o *office) {
		o.sync(&visit{call: c, answered: func(reply *model.SyncReply, err error) {
			w.send(&h.wire, func() { answer(reply, err) }, broken)
		}})
	}, broken)
}

func (a *agent) hangUp() {
	if c := a.call; c != nil {
		a.call = nil
		a.host.released(c)
		a.w.send(&a.host.wire, func() { c.hungUp = true }, func() {})
	}
}

func (a *agent) hear(c *call, reply *model.SyncReply, err error) {
	switch {
	case model.KindOf(err) == model.Removed:
		a.host.leave()
	case isDismissal(err):
		a.w.fail(progress, "the only agent of %s was dismissed: %v", a.host.name, err)
	case err != nil:
		a.backOff()
	default:
		a.obey(c, reply)
	}
}

func (a *agent) obey(c *call, reply *model.SyncReply) {
	orders, current := a.core.Reconcile(c.request, c.asked, reply)
	if !current {
		a.w.tally.seen["stale replies refused"]++
		a.backOff()
		return
	}
	a.pause = 0
	a.order(orders, reply.Index)
	a.exchange()
}

// order sends the orders that came of the view at a log index.
func (a *agent) order(orders protocol.Commands, index uint64) {
	w, l := a.w, a.link
	if w.trace != nil && len(orders.Start)+len(orders.Control)+len(orders.Forget) > 0 {
		shown := protocol.Commands{Control: orders.Control, Forget: orders.Forget}
		for _, p := range orders.Start {
			shown.Start = append(shown.Start, protocol.Process{ID: p.ID, Control: p.Control, Leased: p.Leased})
		}
		w.logf(a.host.name, "obeys view %d: %s", index, brief{shown})
	}
	delay := w.latency() / 8
	if len(orders.Start)+len(orders.Control) > 0 && w.mishap("orders delayed", a.host.name, 4) {
		delay = w.upTo(2 * time.Second)
	}
	l.drained = max(l.drained, w.now+delay)
	w.after(l.drained-w.now, func() { a.host.supervisor.obey(l, orders, index) })
}

func (a *agent) backOff() {
	a.hangUp()
	a.pause = min(max(2*a.pause, firstPause), longestPause)
	l := a.link
	a.after(a.pause/2+a.w.upTo(a.pause/2), func() {
		if a.link == l {
			a.exchange()
		}
	})
}

// observe takes the supervisor's word. A call that only waits for news is
// dropped as soon as this side has some.
func (a *agent) observe(l *link, update protocol.Update) {
	if a.link != l {
		return
	}
	a.core.Observe(update)
	if a.call != nil && a.call.request.Hold && a.core.HasNews() {
		a.hangUp()
		a.exchange()
	}
}
