// Package core is what a worker decides, as a pure state machine: events and times go in, and
// effects come out. The worker and the simulation both drive it.
//
// A worker stands between the leader and the supervisor, and keeps nothing that it
// cannot get back from them. First start, rejoin, restart and failover are all
// the same call: here is what I have; tell me what I should have.
package core

import (
	"math"
	"time"

	"xce/agent/gpu"
)

const never = time.Duration(math.MaxInt64)

// A new agent's first call waits this long for the health check and for the GPU driver, so that a healthy
// host is not shown as drained or without GPUs. The waits are short, since leases are running out.
const (
	firstHealthTimeout = time.Second / 2
	firstGPUsTimeout   = time.Second
)

// Core is not safe for concurrent use. All its times are on the host's boot clock.
type Core struct {
	host    *Reconciler
	random  func(below time.Duration) time.Duration
	now     time.Duration
	effects []Effect
	timer   time.Duration // the time of the pending SetTimer, or never

	gpuWaitEnds time.Duration // when the first call stops waiting for the GPU driver
	callState
	supervisorState
	healthState
}

// New returns a core, whose first event must be Started. It calls random for jitter.
func New(config Config, random func(below time.Duration) time.Duration) *Core {
	return &Core{
		host: NewReconciler(config), random: random, timer: never, gpuWaitEnds: never,
		healthState: healthState{nextCheckAt: never, healthWaitEnds: never, lastResult: unchecked},
	}
}

// Step applies one event. The effects must be carried out in order.
func (c *Core) Step(now time.Duration, event Event) []Effect {
	c.now, c.effects = now, nil
	if now >= c.timer { // a Go timer does not count time that the host spent suspended, so it may be late: set it again
		c.timer = never
	}
	event.apply(c)
	if next := c.advance(); next < c.timer {
		c.timer = next
		c.emit(SetTimer{next})
	}
	return c.effects
}

// advance emits the effects that are due, and returns the time at which it must be called again.
func (c *Core) advance() time.Duration {
	if c.now >= c.gpuWaitEnds {
		GPUsListed{gpu.Inventory{Declared: c.host.gpus.Declared, Stalled: true}}.apply(c)
	}
	next := min(c.gpuWaitEnds, c.advanceHealth())
	if c.connected && c.gpuWaitEnds == never && c.healthWaitEnds == never {
		next = min(next, c.advanceCall())
	}
	return min(next, c.advanceConnect())
}

func (c *Core) emit(effect Effect) { c.effects = append(c.effects, effect) }

func (e Started) apply(c *Core) {
	if e.WatchesGPUs {
		c.gpuWaitEnds = c.now + firstGPUsTimeout
	}
	if c.host.config.Hooks.HealthCheck != "" {
		c.nextCheckAt, c.healthWaitEnds = c.now, c.now+firstHealthTimeout
	}
	e.Connected.apply(c)
}

func (Timer) apply(c *Core) { c.timer = never }

func (e GPUsListed) apply(c *Core) {
	c.gpuWaitEnds = never
	c.host.setGPUs(e.Inventory)
}
