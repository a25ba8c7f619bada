package core

import "time"

const (
	longestConnectPause = time.Minute
	// An outdated supervisor has exitTimeout to exit. It stays if it holds output that a
	// client has yet to read, and the next attempt to replace it comes after replacePause.
	exitTimeout  = time.Second
	replacePause = 5 * time.Second
)

// supervisorState is the state of the connection to the supervisor.
type supervisorState struct {
	connected    bool
	connectAt    time.Duration // when to try to connect
	connectPause time.Duration // the backoff before that try
	outdated     bool          // as in Connected
	replaceAt    time.Duration // the earliest time to replace an outdated supervisor
}

func (c *Core) advanceConnect() time.Duration {
	if c.now >= c.connectAt {
		c.connectAt = never
		c.emit(Connect{})
	}
	return c.connectAt
}

func (e Connected) apply(c *Core) {
	if e.Err != nil {
		c.emit(Log{"error", "cannot start a supervisor", []any{"error", e.Err}})
		c.connectPause = min(2*c.connectPause, longestConnectPause)
		c.connectAt = c.now + c.connectPause
		return
	}
	c.connected, c.connectAt, c.outdated = true, never, e.Outdated
	c.host.Adopt(e.Hello)
}

// The next supervisor kills the processes that the last one left, and reports their tasks as lost.
func (SupervisorGone) apply(c *Core) {
	if c.connected {
		c.emit(Log{"warn", "the supervisor is gone; starting another", nil})
		c.disconnect(0)
	}
}

func (c *Core) disconnect(awaitExit time.Duration) {
	c.abandonCall()
	c.connected, c.connectPause, c.connectAt = false, firstPause, c.now+firstPause
	c.emit(Disconnect{awaitExit})
}

// replaceOutdatedSupervisor disconnects from an outdated supervisor that has no tasks or holdings, and reports whether
// it did. Without an agent the supervisor exits, and the next one starts from the installed binary.
func (c *Core) replaceOutdatedSupervisor() bool {
	if !c.outdated || c.now < c.replaceAt || len(c.host.tasks)+len(c.host.holdings) > 0 {
		return false
	}
	c.emit(Log{"info", "replacing the supervisor, which runs an older binary", nil})
	c.replaceAt = c.now + exitTimeout + replacePause
	c.disconnect(exitTimeout)
	return true
}
