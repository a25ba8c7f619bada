package core

import (
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// Effect is something for the driver to do. It is one of the types in this file.
type Effect any

// For the agent, the spool and the clock.
type (
	// Accepted precedes all else that concerns a new task of the agent's.
	Accepted struct{ *protocol.Process }
	// Report tells the agent of a task.
	Report struct{ Status model.Status }
	// ReportFault tells the agent that Core.Fault has changed.
	ReportFault struct{}
	// Checked answers every CheckAsked so far, with how the check failed or "".
	Checked struct{ Fault string }
	// Record writes a status to the spool. One with no phase forgets its task.
	Record struct {
		Status  model.Status
		Hooks   *protocol.Hooks
		Confirm bool // answer with Marked
	}
	// SetTimer replaces a task's timer, or with 0 stops it.
	SetTimer struct {
		ID model.TaskID
		At time.Duration
	}
	// SetLeaseAlarm replaces the alarm, which must fire on time even if the host has slept.
	SetLeaseAlarm struct{ At time.Duration }
)

// For a task's processes.
type (
	// Launch starts the first process.
	Launch struct {
		*protocol.Process
		Purpose Purpose
	}
	// CancelLaunch stops a launch, unless its process exists already.
	CancelLaunch struct{ ID model.TaskID }
	// Signal sends a signal to each process or, if it has the bit model.Alone, only to the first.
	Signal struct {
		ID     model.TaskID
		Signal int32
	}
	// Freeze suspends or resumes them.
	Freeze struct {
		ID     model.TaskID
		Frozen bool
	}
	// Terminate sends SIGTERM to all, and SIGCONT so that one that is stopped sees it.
	Terminate struct{ ID model.TaskID }
	// WriteKillNotice writes to the standard error of a task of Slurm's that its step is being ended.
	WriteKillNotice struct {
		ID    model.TaskID
		Cause model.KillCause
	}
	// Kill sends SIGKILL to all, frozen or not.
	Kill struct{ ID model.TaskID }
	// ReadHandlers asks which signals the first process catches.
	ReadHandlers struct{ ID model.TaskID }
	// Collect releases what the task holds, if no process is left.
	Collect struct{ ID model.TaskID }
)

// Purpose says whose process a launch starts.
type Purpose uint8

// The purposes.
const (
	ForJob      Purpose = iota
	ForHook             // with the supervisor's own rights, and with its output kept
	ForSelfTest         // the same, but it exits where it would have run a program
)
