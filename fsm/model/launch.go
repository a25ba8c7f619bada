package model

// Launch says how to start a step's processes. It is private to the job's
// owner, and no decision depends on it.
type Launch struct {
	Args   []string // the command and its arguments; with a script, only the arguments
	Script Text
	Env    Text // NAME=VALUE entries, separated by NUL
	Dir    Text
	Output Text // a file name pattern; empty for the default, or for none if attached
	Error  Text // the same; empty to follow Output
	Groups []uint32
	GID    uint32
	Umask  uint32

	Attach   bool    // a client exchanges standard input and output with the tasks
	Terminal *Window // rank 0 gets a pseudo-terminal of this size
}

// Window is a terminal's size.
type Window struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// Spread says how many copies of a command run within an allocation.
type Spread uint8

// The spreads. Ranks count through the hosts in order.
const (
	Once     Spread = iota // on one host
	EachHost               // one on every host
	EachTask               // one for every task that was asked for
)
