package state

import (
	"time"

	"xce/fsm/model"
)

// Stage stores the next piece of a backup, which is too large for one entry.
type Stage struct {
	Upload string
	Offset int64
	Data   []byte
}

// Piece is what a Stage has stored.
type Piece struct {
	Stage
	At time.Duration // on Steady
}

// Adopt makes the jobs, policy and usage of a staged backup this cluster's own.
type Adopt struct {
	Upload string
	Offset int64 // at which its packed records begin
	Format uint8 // that they are in
}

// Break marks a restore or a recovery, in which history may have been lost.
// The ids above After and up to Through were skipped.
type Break struct {
	Index          uint64 // 0 if it was in another cluster's log
	After, Through model.JobID
}

func (*Stage) apply(*State, *model.Caller) Result { return refuse(model.Invalid, "unknown command") }
func (*Adopt) apply(*State, *model.Caller) Result { return refuse(model.Invalid, "unknown command") }
