package api

import "time"

// Routes for recording. The leader keeps nothing between calls, so a recording
// goes on under the next one.
var (
	RecordStart = Endpoint[RecordStartRequest, RecordedState]{"/v1/record/start", Reads}
	RecordLog   = Endpoint[RecordLogRequest, RecordedLog]{"/v1/record/log", Reads}
)

// SaltSize is the length of the random salt with which one recording's job keys are hashed.
const SaltSize = 32

// RecordStartRequest asks for the present state, or for one from before Since.
type RecordStartRequest struct {
	Salt  []byte     `json:"salt"`
	Since *time.Time `json:"since"`
}

// RecordedState is a snapshot with nothing private in it.
type RecordedState struct {
	Snapshot []byte `json:"snapshot"`
	Cursor   uint64 `json:"cursor"` // the log goes on after this index
}

// RecordLogRequest asks for the entries after an index.
type RecordLogRequest struct {
	Salt   []byte `json:"salt"`
	Cursor uint64 `json:"cursor"`
}

// RecordedLog is the next entries, with nothing private in them.
type RecordedLog struct {
	Entries []RecordedEntry `json:"entries"`
	Cursor  uint64          `json:"cursor"`
	Latest  uint64          `json:"latest"` // all that was acknowledged before the call is at or below this index
}

// RecordedEntry is an entry as the log stores it.
type RecordedEntry struct {
	Index uint64 `json:"index"`
	Data  []byte `json:"data"`
}
