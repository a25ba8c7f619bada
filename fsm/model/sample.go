package model

// Sample is what a running task has used so far. It is never logged.
type Sample struct {
	_    struct{} `cbor:",toarray"`
	ID   TaskID
	Used Consumption // its own
	Mem  int64       // at present, without file cache
	// RunPeak is the most that all of its run's tasks on the host have had at once.
	RunPeak int64
}
