package spawn

import (
	"xce/agent/supervisor/binfmt"
	"xce/agent/supervisor/reap"
)

// These have moved, and are kept here only until package supervisor uses the new names.
type (
	Child = reap.Child
	Exit  = reap.Exit
)

var (
	NewReaper   = reap.NewReaper
	Interpreter = binfmt.Interpreter
)
