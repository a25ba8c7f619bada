package sim

import (
	"time"

	"xce/fsm/model"
)

var errReset = model.Errorf(model.Unavailable, "the connection was reset")

// wire joins one host, or the clients, to the controllers.
type wire struct {
	name     string
	cutUntil time.Duration
	stranded *office // the only controller that it reaches, for as long as that believes that it leads
	refuses  bool    // while it is cut, connections fail at once instead of hanging
}

// send delivers a message never, once or twice, and in any order with others.
// If the caller of the exchange would notice that it was lost, it calls broken.
func (w *world) send(over *wire, deliver, broken func()) {
	if cut := over.cutUntil - w.now; cut > 0 {
		if over.refuses {
			w.after(w.latency(), broken)
		} else if w.percent(80) {
			w.after(cut+w.upTo(200*time.Millisecond), func() { w.send(over, deliver, broken) }) // TCP tries again
		}
		return
	}
	luck := w.rng.IntN(1000)
	switch m := &w.mix; {
	case m.healed || luck >= m.drop+m.repeat+m.delay:
		w.after(w.latency(), deliver)
	case luck < m.drop:
		w.inject("message dropped", over.name, 0)
		if w.percent(95) {
			w.after(w.latency(), broken)
		}
	case luck < m.drop+m.repeat:
		w.inject("message repeated", over.name, 0)
		w.after(w.latency(), deliver)
		w.after(w.lag(), deliver)
	default:
		lag := w.lag()
		w.inject("message delayed", over.name, min(lag, callTimeout))
		w.after(lag, deliver)
	}
}

// lag is mostly short, and now and then longer than any timeout.
func (w *world) lag() time.Duration {
	if w.percent(4) {
		return w.upTo(time.Minute)
	}
	return w.upTo(pick(w, 20*time.Millisecond, 200*time.Millisecond, time.Second))
}

// reach sends a request to a controller that claims to lead.
func (w *world) reach(over *wire, serve func(*office), broken func()) {
	w.send(over, func() {
		if o := w.raft.route(over); o != nil {
			o.run(func() { serve(o) })
		} else {
			w.send(over, broken, broken)
		}
	}, broken)
}

// gossip tells the controllers that a host has left or is back, perhaps late and perhaps never.
func (w *world) gossip(h *host, left bool) {
	if w.mishap("hint missing", h.name, 1) {
		return
	}
	delay := w.upTo(time.Second)
	if w.mishap("hint late", h.name, 1) {
		delay = w.spell()
	}
	incarnation := h.incarnation
	w.after(delay, func() { w.hint(h, incarnation, left) })
}

func (w *world) hint(h *host, incarnation uint64, left bool) {
	w.logf(h.name, "gossip: incarnation %d, left %t", incarnation, left)
	for _, o := range w.raft.offices {
		o.after(0, func() { o.hint(h.name, incarnation, left) })
	}
}
