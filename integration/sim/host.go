package sim

import (
	"fmt"
	"slices"
	"time"

	"xce/agent/worker/core"
	"xce/fsm/model"
	"xce/fsm/state"
)

// host is a worker's machine.
type host struct {
	network
	sim   *simulation
	offer model.Offer
	hooks core.Hooks

	hookHistory map[string]*hookHistory // by run id

	// On its disk.
	joins       int // how often it has joined; each time it gets a new node id
	incarnation uint64
	boots       int

	bootedAt time.Duration
	drift    time.Duration // how much too fast its clock runs, in thousandths

	member     bool
	agent      *agent // nil while there is none
	downUntil  time.Duration
	supervisor *hostSupervisor

	filesLostUntil time.Duration // every launch fails until then
	filesHungUntil time.Duration // no launch that begins before then ends before then

	// The host was in contact with the leader until wellAt. A call that the leader holds
	// open counts as contact too, until holdEnds or until a fault begins.
	wellAt, holdEnds time.Duration
	held             *call
}

func (sim *simulation) addHost(offer model.Offer) *host {
	h := &host{sim: sim, network: network{name: fmt.Sprintf("w%d", len(sim.hosts)+1)}, offer: offer, drift: time.Duration(sim.between(-10, 10))}
	h.hooks, h.hookHistory = sim.newHooks(), map[string]*hookHistory{}
	h.supervisor = newSupervisor(h)
	sim.hosts = append(sim.hosts, h)
	h.join()
	return h
}

func (sim *simulation) host(name string) *host {
	return sim.hosts[slices.IndexFunc(sim.hosts, func(h *host) bool { return h.name == name })]
}

func (h *host) nodeID() string { return fmt.Sprintf("%s#%d", h.name, h.joins) }

func (h *host) bootID() string { return fmt.Sprintf("boot%d", h.boots) }

func (h *host) bootClock() time.Duration {
	return time.Second + (h.sim.now-h.bootedAt)*(1000+h.drift)/1000
}

// until returns the true time until the boot clock shows a time.
func (h *host) until(when time.Duration) time.Duration {
	return max(when-h.bootClock(), 0)*1000/(1000+h.drift) + time.Microsecond
}

func (h *host) join() {
	h.joins, h.incarnation = h.joins+1, 0
	h.sim.sendCommand(admin, &state.Enroll{Node: model.Node{Name: h.name, ID: h.nodeID(), Role: model.RoleWorker}}, func(result state.Result) {
		h.sim.must(result.Err())
		h.member = true
		h.startAgent(h.offer)
	})
}

// leave follows a removal: the host kills all that it has, and joins as a new node.
func (h *host) leave() {
	h.sim.logf(h.name, "learns that it was removed")
	h.stopAgent(0)
	h.member = false
	h.supervisor.die((*spool).erase)
	h.boots++
	h.sim.after(h.sim.upTo(2*time.Second), h.join)
}

func (h *host) startAgent(offer model.Offer) {
	if h.member && h.agent == nil && h.sim.now >= h.downUntil {
		h.incarnation++
		h.sim.logf(h.name, "agent %d starts", h.incarnation)
		h.agent = newAgent(h, offer)
		h.sim.gossip(h, false)
	}
}

// stopAgent kills the agent, and starts the next one after a while.
func (h *host) stopAgent(downFor time.Duration) {
	h.released(h.held)
	if h.agent != nil {
		h.agent.dead = true
		h.agent.hangUp()
		h.agent.disconnect()
		h.agent = nil
		h.sim.gossip(h, true)
	}
	h.downUntil = max(h.downUntil, h.sim.now+downFor)
	h.sim.after(downFor, func() { h.startAgent(h.offer) })
}

func (h *host) reboot(downFor time.Duration) {
	h.stopAgent(downFor)
	h.boots, h.bootedAt = h.boots+1, h.sim.now
	h.supervisor.die((*spool).loseUnsyncedWrites)
}

func (h *host) cutOff(d time.Duration, refuses bool) {
	h.released(h.held)
	h.cutUntil, h.refuses = max(h.cutUntil, h.sim.now+d), refuses
	h.gossipAbsence(d)
}

func (h *host) pauseAgent(d time.Duration) {
	h.released(h.held)
	h.agent.pausedUntil = max(h.agent.pausedUntil, h.sim.now+d)
	h.gossipAbsence(d)
}

// gossipAbsence lets gossip notice an absence, if it is long enough.
func (h *host) gossipAbsence(d time.Duration) {
	if d > time.Second {
		h.sim.gossip(h, true)
		h.sim.after(d, func() { h.sim.gossip(h, false) })
	}
}

// heard notes that a call has reached the leader.
func (h *host) heard(c *call, idle bool, hold time.Duration) {
	h.wellAt, h.held = h.sim.now, nil
	if a := h.agent; idle && a != nil && a.call == c && !a.paused() && h.cutUntil <= h.sim.now {
		h.held, h.holdEnds = c, h.sim.now+hold
	}
}

// released notes that a held call no longer counts as contact.
func (h *host) released(c *call) {
	if c != nil && h.held == c {
		h.wellAt, h.held = min(h.sim.now, h.holdEnds), nil
	}
}
