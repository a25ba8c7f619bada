package api

import "xce/fsm/model"

// These are the cluster's own types. What is kept for good is their names here,
// their values and their fields, and not their methods other than Error's.
type (
	// Error is a refusal: a kind for programs, and one line for people that says
	// what was wrong and what to do.
	Error = model.Error
	// Kind classifies an Error.
	Kind = model.Kind
	// Code narrows the kind of some errors.
	Code = model.Code
	// LaunchFailure says what a task that did not start had failed at.
	LaunchFailure = model.LaunchFailure
	// State is what a job or an element is doing.
	State = model.State
	// Reason says why a job ended as EXIT.
	Reason = model.Reason
	// Action is a way to control a job.
	Action = model.Action
	// WorkerState says whether a worker takes jobs.
	WorkerState = model.WorkerState
	// Role is what a node is, or what a token is for.
	Role = model.Role
	// Aim narrows whom a signal is for. An empty one is every process of every step.
	Aim = model.Aim
	// Layout asks for a step of so many tasks, within a job. They are spread evenly
	// as far as the slots allow, and hold those slots against other such steps.
	Layout = model.Layout
	// Window is a terminal's size.
	Window = model.Window
	// Failure is a task that ended with a status other than 0.
	Failure = model.Failure
)

// KindOf returns the kind of the Error in err's chain, or "" if there is none.
func KindOf(err error) Kind { return model.KindOf(err) }

// The kinds of refusal.
const (
	KindInvalid              = model.Invalid
	KindUnauthenticated      = model.Unauthenticated
	KindForbidden            = model.Forbidden
	KindNotFound             = model.NotFound
	KindConflict             = model.Conflict
	KindExpired              = model.Expired
	KindRemoved              = model.Removed
	KindBusy                 = model.Busy
	KindUnavailable          = model.Unavailable
	KindInternal        Kind = "internal" // a fault of xce's
)

// CodeOf returns the code of the Error in err's chain, or "" if there is none. A leader of the first release sends none.
func CodeOf(err error) Code { return model.CodeOf(err) }

// The codes of refusals.
const (
	CodeCannotFit     = model.CannotFit
	CodeBadDependency = model.BadDependency
	CodeNoSuchQueue   = model.NoSuchQueue
	CodeTooOld        = model.TooOld
)

// What a launch can fail at.
const (
	FailedCommand = model.FailedCommand
	FailedSetup   = model.FailedSetup
)

// The states of a job.
const (
	StatePend = model.Pend
	StateHold = model.Hold
	StateRun  = model.Runs
	StateSusp = model.Susp
	StateDone = model.Done
	StateExit = model.Exit
)

// The reasons for EXIT.
const (
	ReasonFailed       = model.Failed
	ReasonKilled       = model.Killed
	ReasonTimeout      = model.Timeout
	ReasonOutOfMemory  = model.OutOfMemory
	ReasonHostLost     = model.HostLost
	ReasonLaunchFailed = model.LaunchFailed
	ReasonDependency   = model.Unsatisfied
)

// The actions.
const (
	ActionKill    = model.ActionKill
	ActionStop    = model.ActionStop
	ActionResume  = model.ActionResume
	ActionHold    = model.ActionHold
	ActionRelease = model.ActionRelease
	ActionRequeue = model.ActionRequeue
	ActionSignal  = model.ActionSignal
)

// The states of a worker.
const (
	WorkerOK          = model.WorkerOK
	WorkerReconciling = model.Reconciling
	WorkerUnavail     = model.Unavail
	WorkerDraining    = model.Draining
	WorkerDrained     = model.Drained
)

// The roles.
const (
	RoleController = model.RoleController
	RoleWorker     = model.RoleWorker
	RoleClient     = model.RoleClient
)
