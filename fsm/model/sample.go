package model

import (
	"slices"
	"time"
)

// Sample is what a running task has used so far. It is never logged.
type Sample struct {
	_    struct{} `cbor:",toarray"`
	ID   TaskID
	Used Consumption // its own
	Mem  int64       // at present, without file cache
	// RunPeak is the most that all of its run's tasks on the host have had at once.
	RunPeak int64
	Elapsed time.Duration // from the task's start until it was measured, with any suspensions
}

// RatedSample is a sample with the rate at which its CPU time has grown since the one before.
type RatedSample struct {
	Sample
	MilliCores int64 // or NoRate
}

// NoRate stands for a rate that takes another sample to tell.
const NoRate = -1

// HostLoad is how busy a host's kernel says that it is, with jobs or anything else. It is never logged.
type HostLoad struct {
	_       struct{} `cbor:",toarray"`
	Average uint32   // the load average over five minutes, in hundredths
	FreeMem uint64   // without file cache
}

// HostSamples is the latest that a leader has of one host.
type HostSamples struct {
	Tasks []RatedSample // by id; never changed
	Age   time.Duration // since they arrived
	Load  *HostLoad     // as of its last call; nil if it did not say
}

// Of returns a task's sample, or nil.
func (h HostSamples) Of(id TaskID) *RatedSample {
	if i, found := slices.BinarySearchFunc(h.Tasks, id, func(s RatedSample, id TaskID) int { return s.ID.Compare(id) }); found {
		return &h.Tasks[i]
	}
	return nil
}
