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

func onLeader(inject func(*simulation, *controller)) func(*simulation) {
	return func(sim *simulation) {
		if c := sim.raft.leader; c != nil && !sim.rates.faultsOff {
			inject(sim, c)
		}
	}
}

func onHost(inject func(*simulation, *host)) func(*simulation) {
	return func(sim *simulation) {
		if h := sim.pickHost(); h.agent != nil && !sim.rates.faultsOff {
			inject(sim, h)
		}
	}
}

// pickHost returns any host, and most often a busy one.
func (sim *simulation) pickHost() *host {
	if len(sim.checker.live) > 0 && sim.percent(70) {
		return sim.host(pick(sim, pick(sim, sim.checker.live...).Shares...).Host)
	}
	return pick(sim, sim.hosts...)
}

// maybeFailWithin injects a fault, in some runs, in the short time for which an entry is in flight.
func (sim *simulation) maybeFailWithin(window time.Duration) {
	if sim.sometimes("leader fails as it writes") && sim.percent(8) {
		sim.after(sim.upTo(window), func() { onLeader(pick(sim, crashLeader, deposeLeader, pauseLeader, isolateWithLeader))(sim) })
	}
	if sim.sometimes("host fails as the leader writes") && sim.percent(30) {
		sim.after(sim.upTo(window), func() { onHost(pick(sim, falseHint, falseHint, falseHint, crashAgent, cutHost))(sim) })
	}
}

func (sim *simulation) electionTime() time.Duration {
	return 10*time.Millisecond + sim.upTo(time.Second)
}

func crashLeader(sim *simulation, c *controller) {
	sim.inject("controller crashes", c.name, 0)
	sim.raft.reload = true
	sim.raft.depose(sim.electionTime())
	if sim.percent(75) {
		c.stepDown() // its kernel resets its connections
	} else {
		c.stopSilently()
	}
}

// deposeLeader leaves the old leader serving its stale view beside the new one.
func deposeLeader(sim *simulation, c *controller) {
	lasting := sim.faultDuration()
	sim.inject("leader deposed", c.name, lasting)
	sim.raft.depose(sim.electionTime())
	c.after(lasting, func() {
		if sim.percent(30) {
			c.setView(sim.raft.view, nil) // Raft may apply the next leader's entries just before it reports the end of the term
		}
		c.after(sim.upTo(50*time.Millisecond), c.stepDown)
	})
}

// isolateWithLeader lets one host reach only a leader that has been replaced. It prefers a host
// that holds a lease, and then lasts until the new leader has declared that host lost.
func isolateWithLeader(sim *simulation, c *controller) {
	lasting, h := sim.faultDuration(), sim.pickHost()
	if i := slices.IndexFunc(sim.checker.processes, func(p *task) bool { return p.Leased && p.Args[0] == serves }); i >= 0 {
		lasting, h = lasting+callTimeout+3*sim.raft.view.Policy.Settings.WorkerTimeout, sim.checker.processes[i].host
	}
	sim.inject("leader and host split off", h.name, lasting)
	h.onlyController = c
	sim.raft.depose(sim.electionTime())
	c.after(lasting, c.stepDown)
	if sim.percent(30) {
		sim.after(sim.upTo(lasting), func() { onHost(crashAgent)(sim) })
	}
}

func loseQuorum(sim *simulation, c *controller) {
	outage := sim.faultDuration()
	sim.inject("quorum lost", c.name, outage)
	sim.raft.reload = sim.percent(50)
	sim.raft.depose(outage + sim.electionTime())
	c.after(sim.upTo(time.Second), c.stepDown)
}

// pauseLeader stops a leader, which is replaced meanwhile unless it is the only controller.
func pauseLeader(sim *simulation, c *controller) {
	pause := sim.faultDuration()
	sim.inject("leader paused", c.name, pause)
	c.pausedUntil = max(c.pausedUntil, sim.now+pause)
	if pause > time.Second && sim.percent(60) {
		sim.raft.depose(sim.electionTime())
		c.after(pause+sim.upTo(time.Second), c.stepDown)
	}
}

// hangLeaderDisk keeps a leader with no successor from committing. Once it has noticed, it refuses changes.
func hangLeaderDisk(sim *simulation, c *controller) {
	lasting := sim.faultDuration()
	sim.inject("leader's disk hangs", c.name, lasting)
	c.diskHungUntil = max(c.diskHungUntil, sim.now+lasting)
	c.after(sim.upTo(lasting), c.checkDisk)
	c.after(lasting+sim.upTo(250*time.Millisecond), c.checkDisk)
}

func jumpClock(sim *simulation, c *controller) {
	sim.inject("clock jumps an hour", c.name, 0)
	c.wallOffset += time.Hour
}

func crashAgent(sim *simulation, h *host) {
	down := sim.faultDuration()
	sim.inject("agent crashes", h.name, down)
	h.stopAgent(down)
}

// shrinkHost restarts an agent with one slot and fewer GPUs, and later with all of them again.
func shrinkHost(sim *simulation, h *host) {
	lasting := sim.faultDuration()
	sim.inject("agent restarts with less", h.name, lasting)
	offer := h.offer
	offer.Capacity, offer.Devices = offer.Capacity.With(model.Slots, 1), slices.Clone(offer.Devices)
	for i := range offer.Devices {
		offer.Devices[i].IDs = offer.Devices[i].IDs[1:]
		offer.Capacity = offer.Capacity.With(offer.Devices[i].Resource, int64(len(offer.Devices[i].IDs)))
	}
	h.stopAgent(0)
	h.startAgent(offer)
	sim.after(lasting, func() { h.stopAgent(0) })
}

func pauseAgent(sim *simulation, h *host) {
	pause := sim.faultDuration()
	sim.inject("agent paused", h.name, pause)
	h.pauseAgent(pause)
}

func crashSupervisor(sim *simulation, h *host) {
	sim.inject("supervisor crashes", h.name, 0)
	var damage func(*spool)
	if sim.maybeFault("spool damaged", h.name, 1) {
		damage = (*spool).loseUnsyncedWrites
		h.boots++
	}
	h.supervisor.die(damage)
}

// hangDisk often cuts the host off too, so that only its leases keep jobs from running twice.
func hangDisk(sim *simulation, h *host) {
	lasting := sim.faultDuration() + sim.upTo(20*time.Second)
	sim.inject("disk hangs", h.name, lasting)
	h.supervisor.spool.hungUntil = max(h.supervisor.spool.hungUntil, sim.now+lasting)
	if sim.percent(40) {
		sim.after(sim.upTo(time.Second), func() {
			if !sim.rates.faultsOff {
				cutHostUntilLost(sim, h)
			}
		})
	}
}

func loseFiles(sim *simulation, h *host) {
	lasting := sim.faultDuration() + sim.upTo(20*time.Second)
	sim.inject("host lacks the files", h.name, lasting)
	h.filesLostUntil = max(h.filesLostUntil, sim.now+lasting)
}

func hangFileServer(sim *simulation, h *host) {
	lasting := sim.faultDuration() + sim.upTo(5*time.Second)
	sim.inject("file server hangs", h.name, lasting)
	h.filesHungUntil = max(h.filesHungUntil, sim.now+lasting)
}

func rebootHost(sim *simulation, h *host) {
	down := sim.faultDuration()
	sim.inject("host reboots", h.name, down)
	h.reboot(down)
}

func cutHost(sim *simulation, h *host) {
	cut, name := sim.faultDuration(), "partition within worker_timeout"
	if cut >= sim.raft.view.Policy.Settings.WorkerTimeout {
		name = "partition past worker_timeout"
	}
	sim.inject(name, h.name, cut)
	h.cutOff(cut, sim.percent(50))
}

// cutHostUntilLost cuts a host off until it is declared lost, while users control its jobs.
func cutHostUntilLost(sim *simulation, h *host) {
	timeout := sim.raft.view.Policy.Settings.WorkerTimeout
	cut := timeout*3/2 + sim.upTo(timeout)
	sim.inject("partition past worker_timeout", h.name, cut)
	h.cutOff(cut, sim.percent(50))
	meanwhile := func(do func()) {
		sim.after(sim.upTo(pick(sim, 10*time.Millisecond, cut)), do)
	}
	for _, a := range sim.checker.live {
		if a.uses(h.name) && sim.percent(60) {
			meanwhile(func() {
				sim.control(a.job, pick(sim, model.ActionRequeue, model.ActionRequeue, model.ActionKill, model.ActionStop, model.ActionSignal))
			})
		}
	}
	// A lower worker_timeout is what lets a lease outlast it.
	if sim.percent(30) || slices.ContainsFunc(sim.checker.processes, func(p *task) bool { return p.host == h && p.Leased }) && sim.percent(70) {
		sim.after(sim.upTo(timeout/2), func() {
			policy := *sim.raft.view.Policy
			policy.Settings.WorkerTimeout = shortestTimeout
			sim.applyPolicy(&policy)
		})
	}
}

func falseHint(sim *simulation, h *host) {
	sim.inject("false hint", h.name, 0)
	sim.hint(h, h.incarnation-uint64(sim.rng.IntN(2)), sim.percent(70))
}
