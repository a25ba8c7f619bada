package core

import (
	"cmp"
	"time"

	"xce/agent/supervisor/protocol"
)

// unchecked is the health error that keeps jobs off a host until its check has first passed.
const unchecked = "no result yet, since the agent has just started"

// checkRetry is the pause after a check that did not run, because the supervisor was gone.
const checkRetry = time.Second

// healthState is the state of the site's health check.
type healthState struct {
	nextCheckAt    time.Duration // when the next check starts
	healthWaitEnds time.Duration // when the first call to the leader stops waiting for a check's result
	lastResult     string        // how the last check failed, or ""
}

// advanceHealth starts the health check if it is due, and returns when it must be called again.
func (c *Core) advanceHealth() time.Duration {
	if c.now >= c.healthWaitEnds {
		c.setHealth(unchecked)
	}
	if config := &c.host.config; c.now >= c.nextCheckAt {
		c.nextCheckAt = never
		hook := protocol.Hook{Path: config.Hooks.HealthCheck, Timeout: cmp.Or(config.Hooks.HealthTimeout, defaultHealthTimeout)}
		c.emit(CheckHealth{protocol.Check{Hook: hook, Env: config.hostVariables()}})
	}
	return min(c.nextCheckAt, c.healthWaitEnds)
}

func (e HealthChecked) apply(c *Core) {
	if e.Err != nil {
		c.nextCheckAt = c.now + checkRetry
		return
	}
	c.nextCheckAt = c.now + cmp.Or(c.host.config.Hooks.HealthInterval, defaultHealthInterval)
	switch e.Fault {
	case c.lastResult:
		return
	case "":
		c.emit(Log{"info", "the health check passes", nil})
	default:
		c.emit(Log{"warn", "the health check fails; taking no new jobs", []any{"cause", e.Fault}})
	}
	c.setHealth(e.Fault)
}

func (c *Core) setHealth(fault string) {
	c.healthWaitEnds, c.lastResult = never, fault
	c.host.offer.HealthError = oneLine(fault)
	c.host.MarkDirty()
	c.abandonCall() // the open call reported the old health, so its reply would be out of date
}
