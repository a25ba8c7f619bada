package core

import (
	"time"

	"xce/agent/gpu"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// Event is something that has happened.
type Event interface{ apply(*Core) }

// The events.
type (
	// Started has the agent's first connection to its supervisor.
	Started struct {
		Connected
		WatchesGPUs bool // GPUsListed will follow
	}
	// Connected answers Connect.
	Connected struct {
		Hello    protocol.Hello
		Outdated bool // the supervisor runs a binary that has since been replaced
		Err      error
	}
	// Updated has a message from the supervisor.
	Updated struct{ protocol.Update }
	// SupervisorGone says that the connection to the supervisor has failed.
	SupervisorGone struct{}
	// Answered answers Call. It is ignored for a call that was abandoned.
	Answered struct {
		Request *model.SyncRequest
		Reply   *model.SyncReply
		Err     error
	}
	// HealthChecked answers CheckHealth.
	HealthChecked struct {
		Fault string // how the check failed, or ""
		Err   error  // the supervisor did not run the check
	}
	// GPUsListed has the GPU driver's first list, or a changed one.
	GPUsListed struct{ gpu.Inventory }
	// Timer answers SetTimer. It may be early or repeated.
	Timer struct{}
)

// Effect is something for the caller of Step to do. It is one of the types below.
type Effect any

// The effects.
type (
	// Call sends one request to the leader, with no retry, and must fail after Timeout. At most one call is open.
	Call struct {
		Request *model.SyncRequest
		Timeout time.Duration
	}
	// HangUp abandons the open call.
	HangUp struct{}
	// Send passes commands to the supervisor. They make the host match the view at the log index Index.
	Send struct {
		Commands protocol.Commands
		Index    uint64
	}
	// Connect connects to the host's supervisor, and starts one if there is none.
	Connect struct{}
	// Disconnect closes the connection, and waits up to AwaitExit for the supervisor to exit. No Updated may follow.
	Disconnect struct{ AwaitExit time.Duration }
	// CheckHealth has the supervisor run the health check.
	CheckHealth struct{ protocol.Check }
	// SetTimer replaces the timer.
	SetTimer struct{ At time.Duration }
	// Log writes a message and its keys and values to the agent's log.
	Log struct {
		Level   string // "info", "warn" or "error"
		Message string
		Fields  []any
	}
	// Quit stops the worker, since the node has been removed or another agent runs under its name. The tasks run on.
	Quit struct{ Err error }
)
