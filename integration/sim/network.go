package sim

import (
	"time"

	"xce/fsm/model"
)

var errReset = model.Errorf(model.Unavailable, "the connection was reset")

// wire is the network from one host, or from the clients, to the controllers.
type wire struct {
	name           string
	cutUntil       time.Duration
	onlyController *office // the only controller that it reaches, for as long as that believes that it leads
	refuses        bool    // while it is cut, connections fail at once instead of hanging
}

// send delivers a message never, once or twice, and in any order with others.
// It calls onReset if the message is lost in a way that the caller would notice.
func (w *world) send(over *wire, deliver, onReset func()) {
	if cut := over.cutUntil - w.now; cut > 0 {
		if over.refuses {
			w.after(w.latency(), onReset)
		} else if w.percent(80) {
			w.after(cut+w.upTo(200*time.Millisecond), func() { w.send(over, deliver, onReset) }) // TCP tries again
		}
		return
	}
	roll := w.rng.IntN(1000)
	switch m := &w.rates; {
	case m.faultsOff || roll >= m.drop+m.repeat+m.delay:
		w.after(w.latency(), deliver)
	case roll < m.drop:
		w.inject("message dropped", over.name, 0)
		if w.percent(95) {
			w.after(w.latency(), onReset)
		}
	case roll < m.drop+m.repeat:
		w.inject("message repeated", over.name, 0)
		w.after(w.latency(), deliver)
		w.after(w.longDelay(), deliver)
	default:
		longDelay := w.longDelay()
		w.inject("message delayed", over.name, min(longDelay, callTimeout))
		w.after(longDelay, deliver)
	}
}

// longDelay is mostly short, and now and then longer than any timeout.
func (w *world) longDelay() time.Duration {
	if w.percent(4) {
		return w.upTo(time.Minute)
	}
	return w.upTo(pick(w, 20*time.Millisecond, 200*time.Millisecond, time.Second))
}

// reach sends a request to a controller that claims to lead.
func (w *world) reach(over *wire, serve func(*office), onReset func()) {
	w.send(over, func() {
		if o := w.raft.route(over); o != nil {
			o.run(func() { serve(o) })
		} else {
			w.send(over, onReset, onReset)
		}
	}, onReset)
}

// gossip tells the controllers that a host has left or is back, perhaps late and perhaps never.
func (w *world) gossip(h *host, left bool) {
	if w.mishap("hint missing", h.name, 1) {
		return
	}
	delay := w.upTo(time.Second)
	if w.mishap("hint late", h.name, 1) {
		delay = w.faultDuration()
	}
	incarnation := h.incarnation
	w.after(delay, func() { w.hint(h, incarnation, left) })
}

func (w *world) hint(h *host, incarnation uint64, left bool) {
	w.logf(h.name, "gossip: incarnation %d, left %t", incarnation, left)
	for _, o := range w.raft.controllers {
		o.after(0, func() { o.hint(h.name, incarnation, left) })
	}
}
