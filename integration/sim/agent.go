package sim

import (
	"fmt"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/agent/worker/core"
	"xce/fsm/model"
	"xce/node/leader"
)

const (
	callTimeout  = leader.CallTimeout
	longestPause = core.LongestPause
)

// agent drives a worker's real core, and carries its effects out on models of the network and of the supervisor's socket.
type agent struct {
	pausable
	host  *host
	node  string
	core  *core.Core
	link  *link
	call  *call         // the open one, or nil
	timer time.Duration // on the boot clock
	index uint64        // of the newest view that it has had a reply from

	healthy bool // its latest health check passed, or it has none
}

type call struct {
	host    *host
	node    string
	request *model.SyncRequest
	hungUp  bool // the controller knows that the agent has abandoned the call
}

// link is one connection between an agent and a supervisor.
type link struct {
	agent   *agent
	drained time.Duration     // when all commands sent so far will have arrived
	updates []protocol.Update // on their way to the agent
}

func (l *link) send(update protocol.Update) {
	l.updates = append(l.updates, update)
	l.agent.after(l.agent.sim.latency()/8, func() {
		next := l.updates[0] // in order, whichever delay is over first
		l.updates = l.updates[1:]
		if l.agent.link == l {
			l.agent.step(core.Updated{Update: next})
		}
	})
}

func newAgent(h *host, offer model.Offer) *agent {
	a := &agent{pausable: pausable{sim: h.sim}, host: h, node: h.nodeID(), healthy: h.hooks.HealthCheck == ""}
	a.core = core.New(core.Config{Name: h.name, Incarnation: h.incarnation, Offer: offer, Hooks: h.hooks}, h.sim.upTo)
	a.step(core.Started{Connected: a.connect()})
	return a
}

func (a *agent) step(event core.Event) {
	for _, effect := range a.core.Step(a.host.bootClock(), event) {
		switch e := effect.(type) {
		case core.Call:
			a.sync(e)
		case core.HangUp:
			a.hangUp()
		case core.Send:
			a.send(e.Commands, e.Index)
		case core.Connect:
			a.after(a.sim.latency(), func() { a.step(a.connect()) })
		case core.Disconnect:
			a.disconnect()
		case core.CheckHealth:
			a.checkHealth(e.Check)
		case core.SetTimer:
			a.timer = e.At
			a.after(a.host.until(e.At), func() {
				if a.timer == e.At {
					a.step(core.Timer{})
				}
			})
		case core.Log:
			a.sim.logf(a.host.name, "%s %v", e.Message, e.Fields)
		case core.Quit:
			if model.KindOf(e.Err) != model.Removed {
				a.sim.fail(progress, "the only agent of %s was dismissed: %v", a.host.name, e.Err)
			}
			a.host.leave()
		default:
			panic(fmt.Sprintf("the effect %T is not modelled", e))
		}
	}
	a.checkHealthIsOffered()
}

func (a *agent) connect() core.Connected {
	a.link = &link{agent: a}
	return core.Connected{Hello: a.host.supervisor.acceptAgent(a.link), Outdated: a.sim.maybeFault("supervisor outdated", a.host.name, 2)}
}

// disconnect closes the link. The supervisor notices after the commands that are on their way.
func (a *agent) disconnect() {
	if l := a.link; l != nil {
		a.link = nil
		a.sim.after(l.drained-a.sim.now, func() { a.host.supervisor.drop(l) })
	}
}

// fail tells the agent, after a moment, that its supervisor has died.
func (l *link) fail() {
	l.agent.after(l.agent.sim.latency(), func() {
		if l.agent.link == l {
			l.agent.step(core.SupervisorGone{})
		}
	})
}

func (a *agent) sync(e core.Call) {
	sim, h := a.sim, a.host
	c := &call{host: h, node: a.node, request: e.Request}
	a.call = c
	answer := func(reply *model.SyncReply, err error) {
		a.run(func() { a.answered(c, reply, err) })
	}
	onReset := func() { answer(nil, errReset) }
	sim.after(e.Timeout, onReset)
	sim.sendToLeader(&h.network, func(target *controller) {
		target.sync(&receivedCall{call: c, answered: func(reply *model.SyncReply, err error) {
			sim.send(&h.network, func() { answer(reply, err) }, onReset)
		}})
	}, onReset)
}

func (a *agent) hangUp() {
	if c := a.call; c != nil {
		a.call = nil
		a.host.released(c)
		a.sim.send(&a.host.network, func() { c.hungUp = true }, func() {})
	}
}

// answered passes every answer on, even a late or repeated one, which the core must ignore.
func (a *agent) answered(c *call, reply *model.SyncReply, err error) {
	switch {
	case a.call != c:
	case err != nil:
		a.hangUp()
	case reply.Index < a.index:
		a.sim.stats.seen["stale replies refused"]++
		a.hangUp()
	default:
		a.call, a.index = nil, reply.Index
	}
	a.step(core.Answered{Request: c.request, Reply: reply, Err: err})
}

// send passes the supervisor the commands that came of the view at a log index.
func (a *agent) send(commands protocol.Commands, index uint64) {
	sim, l := a.sim, a.link
	if sim.trace != nil && len(commands.Start)+len(commands.Control)+len(commands.Forget) > 0 {
		shown := protocol.Commands{Control: commands.Control, Forget: commands.Forget}
		for _, p := range commands.Start {
			shown.Start = append(shown.Start, protocol.Process{ID: p.ID, Control: p.Control, Leased: p.Leased})
		}
		sim.logf(a.host.name, "applies view %d: %s", index, compact{shown})
	}
	delay := sim.latency() / 8
	if len(commands.Start)+len(commands.Control) > 0 && sim.maybeFault("commands delayed", a.host.name, 4) {
		delay = sim.upTo(2 * time.Second)
	}
	l.drained = max(l.drained, sim.now+delay)
	sim.after(l.drained-sim.now, func() { a.host.supervisor.receive(l, commands, index) })
}
