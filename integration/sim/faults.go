package sim

import (
	"slices"
	"time"

	"xce/fsm/model"
)

// The faults that strike at a moment of their own. Those that befall one
// message, entry or launch are mishaps, and are drawn where they happen.
var faults = []move{
	{"controller crashes", 3, onLeader(crashLeader)},
	{"leader deposed", 3, onLeader(deposeLeader)},
	{"quorum lost", 1, onLeader(loseQuorum)},
	{"leader paused", 2, onLeader(pauseLeader)},
	{"clock jumps an hour", 1, onLeader(stepClock)},
	{"agent crashes", 4, onHost(crashAgent)},
	{"agent restarts with less", 1, onHost(shrinkHost)},
	{"agent paused", 2, onHost(pauseAgent)},
	{"supervisor crashes", 1, onHost(crashSupervisor)},
	{"host reboots", 1, onHost(rebootHost)},
	{"host cut off", 5, onHost(cutHost)},
	{"false hint", 5, onHost(falseHint)},
}

func onLeader(strike func(*world, *office)) func(*world) {
	return func(w *world) {
		if o := w.raft.leader; o != nil && !w.mix.healed {
			strike(w, o)
		}
	}
}

func onHost(strike func(*world, *host)) func(*world) {
	return func(w *world) {
		if h := pick(w, w.hosts...); h.agent != nil && !w.mix.healed {
			strike(w, h)
		}
	}
}

func (w *world) election() time.Duration { return 10*time.Millisecond + w.upTo(time.Second) }

func crashLeader(w *world, o *office) {
	w.inject("controller crashes", o.name, 0)
	w.raft.reload = true
	w.raft.depose(w.election())
	if w.percent(75) {
		o.stepDown() // its kernel resets its connections
	} else {
		o.vanish()
	}
}

// deposeLeader leaves the old leader serving its stale view beside the new one.
func deposeLeader(w *world, o *office) {
	lingers := w.spell()
	w.inject("leader deposed", o.name, lingers)
	w.raft.depose(w.election())
	o.after(lingers, func() {
		if w.percent(30) {
			o.view = w.raft.view // it follows its successor a moment before it is told that it does
		}
		o.after(w.upTo(50*time.Millisecond), o.stepDown)
	})
}

func loseQuorum(w *world, o *office) {
	outage := w.spell()
	w.inject("quorum lost", o.name, outage)
	w.raft.reload = w.percent(50)
	w.raft.depose(outage + w.election())
	o.after(w.upTo(time.Second), o.stepDown)
}

// pauseLeader stops a leader, which is replaced meanwhile unless it is the only controller.
func pauseLeader(w *world, o *office) {
	pause := w.spell()
	w.inject("leader paused", o.name, pause)
	o.pausedUntil = max(o.pausedUntil, w.now+pause)
	if pause > time.Second && w.percent(60) {
		w.raft.depose(w.election())
		o.after(pause+w.upTo(time.Second), o.stepDown)
	}
}

func stepClock(w *world, o *office) {
	w.inject("clock jumps an hour", o.name, 0)
	o.ahead += time.Hour
}

func crashAgent(w *world, h *host) {
	down := w.spell()
	w.inject("agent crashes", h.name, down)
	h.stopAgent(down)
}

// shrinkHost restarts an agent with one slot and fewer GPUs, and later with all of them again.
func shrinkHost(w *world, h *host) {
	lasting := w.spell()
	w.inject("agent restarts with less", h.name, lasting)
	offer := h.offer
	offer.Capacity, offer.Devices = offer.Capacity.With(model.Slots, 1), slices.Clone(offer.Devices)
	for i := range offer.Devices {
		offer.Devices[i].IDs = offer.Devices[i].IDs[1:]
		offer.Capacity = offer.Capacity.With(offer.Devices[i].Resource, int64(len(offer.Devices[i].IDs)))
	}
	h.stopAgent(0)
	h.startAgent(offer)
	w.after(lasting, func() { h.stopAgent(0) })
}

func pauseAgent(w *world, h *host) {
	pause := w.spell()
	w.inject("agent paused", h.name, pause)
	h.pauseAgent(pause)
}

func crashSupervisor(w *world, h *host) {
	w.inject("supervisor crashes", h.name, 0)
	h.supervisor.die()
	if w.mishap("spool damaged", h.name, 1) {
		h.supervisor.loseUnsyncedWrites()
		h.boots++
	}
}

func rebootHost(w *world, h *host) {
	down := w.spell()
	w.inject("host reboots", h.name, down)
	h.reboot(down)
}

func cutHost(w *world, h *host) {
	cut, name := w.spell(), "partition within worker_timeout"
	if cut >= w.raft.view.Policy.Settings.WorkerTimeout {
		name = "partition past worker_timeout"
	}
	w.inject(name, h.name, cut)
	h.cutOff(cut, w.percent(50))
}

func falseHint(w *world, h *host) {
	w.inject("false hint", h.name, 0)
	w.hint(h, h.incarnation-uint64(w.rng.IntN(2)), w.percent(70))
}
