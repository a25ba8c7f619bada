package api

import "xce/fsm/model"

// Routes between nodes. They are not offered to programs.
var (
	WorkerSync = Endpoint[model.SyncRequest, model.SyncReply]{"/node/v1/sync", Waits}
	HostFile   = Endpoint[FileRequest, []byte]{"/node/v1/file", Reads}
	HostRead   = Endpoint[HostReadRequest, Output]{"/node/v1/read", Waits}
	HostWrite  = Endpoint[HostWriteRequest, Written]{"/node/v1/write", Waits}
)

// FileRequest asks a worker for a piece of a file, read with a user's rights.
type FileRequest struct {
	Path     string
	Offset   int64
	UID, GID uint32
	Groups   []uint32
}

// HostReadRequest passes a ReadRequest on to the task's worker.
type HostReadRequest struct {
	Task   model.TaskID
	Offset int64
}

// HostWriteRequest passes a WriteRequest on to the task's worker.
type HostWriteRequest struct {
	Task  model.TaskID
	Input Input
}
