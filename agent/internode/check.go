package internode

import (
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

// Routes by which a leader examines nodes.
var (
	HostVitals = api.Endpoint[VitalsRequest, Vitals]{Path: "/node/v1/vitals", Effect: api.Reads}
	HostCopy   = api.Endpoint[CopyRequest, Copy]{Path: "/node/v1/copy", Effect: api.Reads}
)

// VitalsRequest asks for what an older leader could not read.
type VitalsRequest struct {
	Controller bool `cbor:",omitempty" format:"2"` // the faults that only a controller can have
}

// Vitals is a node's report on its host, for xce cluster check.
type Vitals struct {
	Clock      time.Time
	FreeBytes  int64  // on the data directory's disk
	DiskFault  string // why a file cannot be stored there
	Tasks      []model.Status
	TasksFault string // why Tasks is unknown, or may not move on

	StuckFault    string `cbor:",omitempty" format:"2"` // how its state machine or scheduler is stuck
	SnapshotFault string `cbor:",omitempty" format:"2"` // why its last snapshot failed
}

// CopyRequest asks a controller about its copy of the state, once that has reached an index.
type CopyRequest struct{ AtLeast uint64 }

// Copy is a digest of a controller's state at one index.
type Copy struct {
	Index    uint64
	Digest   []byte
	Miscount string // the first thing that a recount disagrees with
}
