package internode

import (
	"time"

	"xce/agent/api"
)

// Routes for xce sim record, which copies a snapshot and the log entries after it. They carry Raft's internal encodings, so they are not
// part of /v1. The leader keeps nothing between calls, so a recording continues across a failover.
var (
	RecordStart = api.Endpoint[RecordStartRequest, RecordedState]{Path: "/node/v1/record/start", Effect: api.Reads}
	RecordLog   = api.Endpoint[RecordLogRequest, RecordedLog]{Path: "/node/v1/record/log", Effect: api.Reads}
)

// SaltSize is the length of the random salt with which one recording's job keys are hashed.
const SaltSize = 32

// RecordStartRequest asks for the present state, or for one from before Since.
type RecordStartRequest struct {
	Salt  []byte
	Since *time.Time
}

// RecordedState is a snapshot with nothing private in it.
type RecordedState struct {
	Snapshot []byte
	Cursor   uint64 // the recording continues after this index
}

// RecordLogRequest asks for the entries after an index.
type RecordLogRequest struct {
	Salt   []byte
	Cursor uint64
}

// RecordedLog is the next entries, with nothing private in them.
type RecordedLog struct {
	Entries []RecordedEntry
	Cursor  uint64
	Latest  uint64 // every change acknowledged before the call is at or below this index
}

// RecordedEntry is an entry as the log stores it.
type RecordedEntry struct {
	Index uint64
	Data  []byte
}
