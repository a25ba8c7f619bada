package api

// MaxPiece is the most bytes of a backup that one call carries.
const MaxPiece = 1 << 20

// BackupRequest asks for the next piece of a backup, or for the previous piece again.
// The first call leaves it empty. If the leader has changed since then, the
// refusal is NotFound, and the backup must be begun anew.
type BackupRequest struct {
	ID     string `json:"id,omitempty"`
	Offset int64  `json:"offset,omitempty"`
}

// BackupPiece is one piece of a backup's file.
type BackupPiece struct {
	ID   string `json:"id"`
	Data []byte `json:"data"`
	Last bool   `json:"last"`
}

// UploadRequest sends the next piece of a backup's file, under an id of the sender's choice.
type UploadRequest struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
	Data   []byte `json:"data"`
}

// RestoreRequest restores the backup that was uploaded under an id.
type RestoreRequest struct {
	ID string `json:"id"`
}

// RestoreReply says what a restore has brought back.
type RestoreReply struct {
	Jobs   int    `json:"jobs"`
	NextID string `json:"next_id"`
}
