package supervisor

import (
	"time"

	"xce/fsm/model"
)

// Hello is the first thing that a supervisor tells an agent. By then it has
// stopped listening to any earlier agent.
type Hello struct {
	// Boot names this boot of the host and this spool. While it stays the same,
	// a task that is not in Tasks was never started or has been forgotten.
	Boot       string
	Tasks      []model.Status
	Unenforced []string // what this host cannot contain, in words
}

// Orders is one message from the agent. The supervisor obeys the fields in the
// order in which they stand, and any message may be repeated without harm.
type Orders struct {
	// Lease, unless 0, replaces the time on the boot clock at which every leased
	// task is killed. A lease that had already run out is enforced first.
	Lease   time.Duration
	Start   []Process // ignored for a task that is already known
	Control []Steer
	Forget  []model.TaskID // ended tasks whose exit the cluster has recorded
}

// Steer replaces a task's control.
type Steer struct {
	ID      model.TaskID
	Control model.Control
}

// Process is all that is needed to start a task.
type Process struct {
	ID      model.TaskID
	Control model.Control
	Leased  bool
	Hooks   *Hooks `cbor:",omitempty"` // for a task of model.HookStep, in place of all that follows

	User   User
	Args   []string // the command, found by the PATH in Env; with a script, only its arguments
	Script string   // run by its #! line, or by /bin/sh
	Env    []string
	Dir    string
	Umask  uint32

	Output string // an absolute path; empty only if attached
	Error  string // the same; it may equal Output
	Append bool   // keep what the files hold

	// Attach keeps standard output and error for Read, as well as writing any
	// files, and takes standard input of rank 0 from Write.
	Attach   bool
	Terminal *model.Window

	// What all the tasks of ID.Run on this host may use together.
	Slots int64
	Mem   int64 // 0 for no cap
}

// User is whose rights a task runs with, and its files are opened with.
type User struct {
	UID, GID uint32
	Groups   []uint32
}

// Hooks are what a host runs before and after the tasks of one run.
type Hooks struct {
	Prolog, Epilog Hook
	Env            []string
}

// Check is a health check.
type Check struct {
	Hook Hook
	Env  []string
}

// Hook is a site's program, which runs with the supervisor's own rights.
type Hook struct {
	Path    string // empty if there is none
	Timeout time.Duration
}
