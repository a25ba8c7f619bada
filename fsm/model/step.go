package model

import (
	"math"
	"slices"
	"time"
)

// Step is a set of tasks started together within a run. Step 0 is the job's
// command.
type Step struct {
	Ref     Ref
	Number  uint32
	Name    string  `cbor:",omitempty"`
	Terms   Terms   `cbor:",omitzero"`
	Launch  *Launch // nil for step 0, and once the step has ended
	Shares  []int32 // for each rank, its place in the allocation
	GPUs    GPUSets `cbor:",omitempty"` // the only ones that it sees; nil for all
	Signals int32   // how many of the run's signals came before the step
	Killed  bool
	Started Time
	Ended   Time
	Live    int32
	Code    int32     // the first status that was not 0, or NoCode
	Detail  string    // why, where that status is not the command's own
	Failed  []Failure `cbor:",omitempty"` // only in a step of several tasks

	// WaitStatus is the highest that any of its tasks has ended with.
	WaitStatus int32 `cbor:",omitempty" format:"2"`
	// Used is of the tasks that have ended. It is nil for a run's only task, whose figures are the run's.
	Used *StepUse `cbor:",omitempty" format:"2"`
	// HeldOn takes the place of Terms.Held for each share, where the hosts' cores make them differ.
	HeldOn []int64 `cbor:",omitempty" format:"2"`

	Forced  bool `cbor:",omitempty" format:"2"` // its tasks are killed with no grace
	Aborted bool `cbor:",omitempty" format:"2"` // a rank has ended its MPI world, so the others' ends are no failures
	// These two are as in Failure, for Code.
	Signaled   bool `cbor:",omitempty" format:"2"`
	OverMemory bool `cbor:",omitempty" format:"2"`
	// Unlaunched is as in Status, for Code. Read it with LaunchFailure.
	Unlaunched LaunchFailure `cbor:",omitempty" format:"2"`

	// Frontend is what started a step after the first. Read it with Job.StepFrontend.
	Frontend Frontend `cbor:",omitempty" format:"2"`
}

// Held returns the slots that each of its tasks on a share keeps from other steps.
func (s *Step) Held(share int32) int64 {
	if s.HeldOn != nil {
		return s.HeldOn[share]
	}
	return s.Terms.Held
}

// StepUse sums up what some of a step's tasks have used.
type StepUse struct {
	Tasks      int32 // that were measured
	CPU        time.Duration
	MinCPU     time.Duration
	MinCPURank uint32 `cbor:",omitempty"`
	SumOfPeaks int64
	MaxPeak    int64
	MaxRank    uint32 `cbor:",omitempty"`
}

// With returns the sums with one more task. U may be nil.
func (u *StepUse) With(rank uint32, used Consumption) *StepUse {
	sum := StepUse{MinCPU: used.CPU, MinCPURank: rank, MaxRank: rank}
	if u != nil {
		sum = *u
	}
	sum.Tasks, sum.CPU, sum.SumOfPeaks = sum.Tasks+1, sum.CPU+used.CPU, sum.SumOfPeaks+used.PeakMem
	if used.CPU < sum.MinCPU {
		sum.MinCPU, sum.MinCPURank = used.CPU, rank
	}
	if used.PeakMem > sum.MaxPeak {
		sum.MaxPeak, sum.MaxRank = used.PeakMem, rank
	}
	return &sum
}

// HookStep is the number of a step that no user sees. It has a task on each of
// a run's hosts that has hooks, which is Running once the prolog has passed, and
// runs the epilog when it is killed. As any task, it keeps its run alive.
const HookStep = math.MaxUint32

// MaxSteps is the most steps that a run may have.
const MaxSteps = 100_000

// Terms are what a step that was started within a run is held to.
type Terms struct {
	Held     int64         `cbor:",omitempty"` // slots that each task keeps from other steps
	Limit    time.Duration `cbor:",omitempty"` // on its own run time
	FailFast bool          `cbor:",omitempty"` // a task that fails ends the others
	Offset   time.Duration `cbor:",omitempty"` // the CommandTime of its run when it began
	// Whole keeps all the slots of a host from other steps, while it has a task there.
	Whole bool `cbor:",omitempty" format:"2"`
}

// Failure is a task that ended with a status other than 0.
type Failure struct {
	Rank uint32 `json:"rank"`
	Code int32  `json:"exit_code"`

	Signaled   bool `json:"signaled,omitempty" format:"2"`      // exit_code is 128 plus the signal that ended it
	OverMemory bool `json:"out_of_memory,omitempty" format:"2"` // the kernel killed one of its processes for memory
}

const maxFailures = 32

// NoteFailure adds to a step's failures. Past a few dozen, it keeps only a new highest, and the first
// that a signal or a lack of memory ended.
func NoteFailure(failures []Failure, failure Failure) []Failure {
	if len(failures) >= maxFailures {
		alike := func(old Failure) bool {
			return old.Signaled == failure.Signaled && old.OverMemory == failure.OverMemory
		}
		if slices.ContainsFunc(failures, func(old Failure) bool { return alike(old) && old.Code >= failure.Code }) {
			return failures
		}
		// It takes the place of the last of its kind, unless that is also the first.
		for i := len(failures) - 1; i >= maxFailures-1; i-- {
			if alike(failures[i]) && slices.IndexFunc(failures, alike) < i {
				failures = slices.Delete(slices.Clone(failures), i, i+1)
				break
			}
		}
	}
	return append(slices.Clip(failures), failure)
}
