package sim

import (
	"time"

	"xce/fsm/model"
)

var errReset = model.Errorf(model.Unavailable, "the connection was reset")

// network is the network from one host, or from the clients, to the controllers.
type network struct {
	name           string
	cutUntil       time.Duration
	onlyController *controller // the only controller that it reaches, for as long as that believes that it leads
	refuses        bool        // while it is cut, connections fail at once instead of hanging
}

// send delivers a message never, once or twice, and in any order with others.
// It calls onReset if the message is lost in a way that the caller would notice.
func (sim *simulation) send(over *network, deliver, onReset func()) {
	if cut := over.cutUntil - sim.now; cut > 0 {
		if over.refuses {
			sim.after(sim.latency(), onReset)
		} else if sim.percent(80) {
			sim.after(cut+sim.upTo(200*time.Millisecond), func() { sim.send(over, deliver, onReset) }) // TCP tries again
		}
		return
	}
	roll := sim.rng.IntN(1000)
	switch m := &sim.rates; {
	case m.faultsOff || roll >= m.drop+m.repeat+m.delay:
		sim.after(sim.latency(), deliver)
	case roll < m.drop:
		sim.inject("message dropped", over.name, 0)
		if sim.percent(95) {
			sim.after(sim.latency(), onReset)
		}
	case roll < m.drop+m.repeat:
		sim.inject("message repeated", over.name, 0)
		sim.after(sim.latency(), deliver)
		sim.after(sim.longDelay(), deliver)
	default:
		longDelay := sim.longDelay()
		sim.inject("message delayed", over.name, min(longDelay, callTimeout))
		sim.after(longDelay, deliver)
	}
}

// longDelay is mostly short, and now and then longer than any timeout.
func (sim *simulation) longDelay() time.Duration {
	if sim.percent(4) {
		return sim.upTo(time.Minute)
	}
	return sim.upTo(pick(sim, 20*time.Millisecond, 200*time.Millisecond, time.Second))
}

// sendToLeader sends a request to a controller that claims to lead.
func (sim *simulation) sendToLeader(over *network, serve func(*controller), onReset func()) {
	sim.send(over, func() {
		if c := sim.raft.route(over); c != nil {
			c.run(func() { serve(c) })
		} else {
			sim.send(over, onReset, onReset)
		}
	}, onReset)
}

// gossip tells the controllers that a host has left or is back, perhaps late and perhaps never.
func (sim *simulation) gossip(h *host, left bool) {
	if sim.maybeFault("hint missing", h.name, 1) {
		return
	}
	delay := sim.upTo(time.Second)
	if sim.maybeFault("hint late", h.name, 1) {
		delay = sim.faultDuration()
	}
	incarnation := h.incarnation
	sim.after(delay, func() { sim.hint(h, incarnation, left) })
}

func (sim *simulation) hint(h *host, incarnation uint64, left bool) {
	sim.logf(h.name, "gossip: incarnation %d, left %t", incarnation, left)
	for _, c := range sim.raft.controllers {
		c.after(0, func() { c.hint(h.name, incarnation, left) })
	}
}
