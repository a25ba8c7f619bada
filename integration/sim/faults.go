package sim

import (
	"slices"
	"time"

	"xce/fsm/model"
)

// faults are injected at random times. A fault of one message, entry
// or launch is not listed here: maybeFault draws it where it happens.
var faults = []action{
	{"controller crashes", 3, onLeader(crashLeader)},
	{"leader deposed", 3, onLeader(deposeLeader)},
	{"leader and host split off", 2, onLeader(isolateWithLeader)},
	{"quorum lost", 1, onLeader(loseQuorum)},
	{"leader paused", 2, onLeader(pauseLeader)},
	{"leader's disk hangs", 2, onLeader(hangLeaderDisk)},
	{"clock jumps an hour", 1, onLeader(jumpClock)},
	{"agent crashes", 4, onHost(crashAgent)},
	{"agent restarts with less", 1, onHost(shrinkHost)},
	{"agent paused", 2, onHost(pauseAgent)},
	{"supervisor crashes", 1, onHost(crashSupervisor)},
	{"disk hangs", 2, onHost(hangDisk)},
	{"file server hangs", 2, onHost(hangFileServer)},
	{"host lacks the files", 2, onHost(loseFiles)},
	{"host reboots", 1, onHost(rebootHost)},
	{"host cut off", 5, onHost(cutHost)},
	{"host cut off for long", 2, onHost(cutHostUntilLost)},
	{"false hint", 5, onHost(falseHint)},
}

func onLeader(inject func(*world, *office)) func(*world) {
	return func(w *world) {
		if o := w.raft.leader; o != nil && !w.rates.faultsOff {
			inject(w, o)
		}
	}
}

func onHost(inject func(*world, *host)) func(*world) {
	return func(w *world) {
		if h := w.pickHost(); h.agent != nil && !w.rates.faultsOff {
			inject(w, h)
		}
	}
}

// pickHost returns any host, and most often a busy one.
func (w *world) pickHost() *host {
	if len(w.truth.live) > 0 && w.percent(70) {
		return w.host(pick(w, pick(w, w.truth.live...).Shares...).Host)
	}
	return pick(w, w.hosts...)
}

// maybeFailWithin injects a fault, in some runs, in the short time for which an entry is in flight.
func (w *world) maybeFailWithin(window time.Duration) {
	if w.sometimes("leader fails as it writes") && w.percent(8) {
		w.after(w.upTo(window), func() { onLeader(pick(w, crashLeader, deposeLeader, pauseLeader, isolateWithLeader))(w) })
	}
	if w.sometimes("host fails as the leader writes") && w.percent(30) {
		w.after(w.upTo(window), func() { onHost(pick(w, falseHint, falseHint, falseHint, crashAgent, cutHost))(w) })
	}
}

func (w *world) electionTime() time.Duration { return 10*time.Millisecond + w.upTo(time.Second) }

func crashLeader(w *world, o *office) {
	w.inject("controller crashes", o.name, 0)
	w.raft.reload = true
	w.raft.depose(w.electionTime())
	if w.percent(75) {
		o.stepDown() // its kernel resets its connections
	} else {
		o.stopSilently()
	}
}

// deposeLeader leaves the old leader serving its stale view beside the new one.
func deposeLeader(w *world, o *office) {
	lasting := w.faultDuration()
	w.inject("leader deposed", o.name, lasting)
	w.raft.depose(w.electionTime())
	o.after(lasting, func() {
		if w.percent(30) {
			o.setView(w.raft.view, nil) // Raft may apply the next leader's entries just before it reports the end of the term
		}
		o.after(w.upTo(50*time.Millisecond), o.stepDown)
	})
}

// isolateWithLeader lets one host reach only a leader that has been replaced. It prefers a host
// that holds a lease, and then lasts until the new leader has declared that host lost.
func isolateWithLeader(w *world, o *office) {
	lasting, h := w.faultDuration(), w.pickHost()
	if i := slices.IndexFunc(w.truth.processes, func(p *task) bool { return p.Leased && p.Args[0] == serves }); i >= 0 {
		lasting, h = lasting+callTimeout+3*w.raft.view.Policy.Settings.WorkerTimeout, w.truth.processes[i].host
	}
	w.inject("leader and host split off", h.name, lasting)
	h.onlyController = o
	w.raft.depose(w.electionTime())
	o.after(lasting, o.stepDown)
	if w.percent(30) {
		w.after(w.upTo(lasting), func() { onHost(crashAgent)(w) })
	}
}

func loseQuorum(w *world, o *office) {
	outage := w.faultDuration()
	w.inject("quorum lost", o.name, outage)
	w.raft.reload = w.percent(50)
	w.raft.depose(outage + w.electionTime())
	o.after(w.upTo(time.Second), o.stepDown)
}

// pauseLeader stops a leader, which is replaced meanwhile unless it is the only controller.
func pauseLeader(w *world, o *office) {
	pause := w.faultDuration()
	w.inject("leader paused", o.name, pause)
	o.pausedUntil = max(o.pausedUntil, w.now+pause)
	if pause > time.Second && w.percent(60) {
		w.raft.depose(w.electionTime())
		o.after(pause+w.upTo(time.Second), o.stepDown)
	}
}

// hangLeaderDisk keeps a leader with no successor from committing. Once it has noticed, it refuses changes.
func hangLeaderDisk(w *world, o *office) {
	lasting := w.faultDuration()
	w.inject("leader's disk hangs", o.name, lasting)
	o.diskHungUntil = max(o.diskHungUntil, w.now+lasting)
	o.after(w.upTo(lasting), o.checkDisk)
	o.after(lasting+w.upTo(250*time.Millisecond), o.checkDisk)
}

func jumpClock(w *world, o *office) {
	w.inject("clock jumps an hour", o.name, 0)
	o.wallOffset += time.Hour
}

func crashAgent(w *world, h *host) {
	down := w.faultDuration()
	w.inject("agent crashes", h.name, down)
	h.stopAgent(down)
}

// shrinkHost restarts an agent with one slot and fewer GPUs, and later with all of them again.
func shrinkHost(w *world, h *host) {
	lasting := w.faultDuration()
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
	pause := w.faultDuration()
	w.inject("agent paused", h.name, pause)
	h.pauseAgent(pause)
}

func crashSupervisor(w *world, h *host) {
	w.inject("supervisor crashes", h.name, 0)
	var damage func(*spool)
	if w.mishap("spool damaged", h.name, 1) {
		damage = (*spool).loseUnsyncedWrites
		h.boots++
	}
	h.supervisor.die(damage)
}

// hangDisk often cuts the host off too, so that only its leases keep jobs from running twice.
func hangDisk(w *world, h *host) {
	lasting := w.faultDuration() + w.upTo(20*time.Second)
	w.inject("disk hangs", h.name, lasting)
	h.supervisor.spool.hungUntil = max(h.supervisor.spool.hungUntil, w.now+lasting)
	if w.percent(40) {
		w.after(w.upTo(time.Second), func() {
			if !w.rates.faultsOff {
				cutHostUntilLost(w, h)
			}
		})
	}
}

func loseFiles(w *world, h *host) {
	lasting := w.faultDuration() + w.upTo(20*time.Second)
	w.inject("host lacks the files", h.name, lasting)
	h.filesLostUntil = max(h.filesLostUntil, w.now+lasting)
}

func hangFileServer(w *world, h *host) {
	lasting := w.faultDuration() + w.upTo(5*time.Second)
	w.inject("file server hangs", h.name, lasting)
	h.filesHungUntil = max(h.filesHungUntil, w.now+lasting)
}

func rebootHost(w *world, h *host) {
	down := w.faultDuration()
	w.inject("host reboots", h.name, down)
	h.reboot(down)
}

func cutHost(w *world, h *host) {
	cut, name := w.faultDuration(), "partition within worker_timeout"
	if cut >= w.raft.view.Policy.Settings.WorkerTimeout {
		name = "partition past worker_timeout"
	}
	w.inject(name, h.name, cut)
	h.cutOff(cut, w.percent(50))
}

// cutHostUntilLost cuts a host off until it is declared lost, while users control its jobs.
func cutHostUntilLost(w *world, h *host) {
	timeout := w.raft.view.Policy.Settings.WorkerTimeout
	cut := timeout*3/2 + w.upTo(timeout)
	w.inject("partition past worker_timeout", h.name, cut)
	h.cutOff(cut, w.percent(50))
	meanwhile := func(do func()) {
		w.after(w.upTo(pick(w, 10*time.Millisecond, cut)), do)
	}
	for _, a := range w.truth.live {
		if a.uses(h.name) && w.percent(60) {
			meanwhile(func() {
				w.control(a.job, pick(w, model.ActionRequeue, model.ActionRequeue, model.ActionKill, model.ActionStop, model.ActionSignal))
			})
		}
	}
	if w.percent(30) {
		meanwhile(func() {
			policy := *w.raft.view.Policy
			policy.Settings.WorkerTimeout = shortestTimeout
			w.applyPolicy(&policy)
		})
	}
}

func falseHint(w *world, h *host) {
	w.inject("false hint", h.name, 0)
	w.hint(h, h.incarnation-uint64(w.rng.IntN(2)), w.percent(70))
}
