package model

import (
	"slices"
	"time"
)

// Sample is what a running task has used so far. It is never written to the Raft log.
type Sample struct {
	_    struct{} `cbor:",toarray"`
	ID   TaskID
	Used Consumption // by this task alone
	Mem  int64       // at present, without file cache
	// RunPeak is the peak memory of all the run's tasks on the host together.
	RunPeak int64
	Elapsed time.Duration // from the task's start until it was measured, with any suspensions
}

// RatedSample is a sample with the rate at which its CPU time has grown since the one before.
type RatedSample struct {
	Sample
	MilliCores int64 // or NoRate
}

// NoRate is the rate of a task that has been sampled only once.
const NoRate = -1

// HostLoad is a host's load as its kernel reports it, including processes outside jobs. It is never written to the Raft log.
type HostLoad struct {
	_       struct{} `cbor:",toarray"`
	Average uint32   // the load average over five minutes, in hundredths
	FreeMem uint64   // without file cache
}

// HostSamples holds the latest samples that the leader has from one host.
type HostSamples struct {
	Tasks []RatedSample // sorted by id; immutable
	Age   time.Duration // how long ago the leader received them
	Load  *HostLoad     // from the worker's last call; nil if that had none
}

// Of returns a task's sample, or nil.
func (h HostSamples) Of(id TaskID) *RatedSample {
	if i, found := slices.BinarySearchFunc(h.Tasks, id, func(s RatedSample, id TaskID) int { return s.ID.Compare(id) }); found {
		return &h.Tasks[i]
	}
	return nil
}
