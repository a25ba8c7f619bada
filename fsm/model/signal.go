package model

import "time"

// MaxSignal is the highest number that a signal has.
const MaxSignal = 64

// Aim narrows whom a signal is for. The zero Aim is every process of every step.
type Aim struct {
	Step  *uint32 `json:"step,omitempty"`  // only this step; 0 is the job's command
	Execs bool    `json:"execs,omitempty"` // only the steps after the job's command
	Alone bool    `json:"alone,omitempty"` // only the first process of each task, not what that started
}

// A run keeps each signal as one number, with the aim above the signal's own bits.
const (
	// Alone marks a signal in a Control that is only for the task's first process.
	Alone = 1 << 7

	scopeShift = 8
	scopeExecs = 1
	scopeStep  = 2 // plus the step's number
)

// Attach returns a signal that carries the aim.
func (a Aim) Attach(signal int32) int32 {
	if a.Alone {
		signal |= Alone
	}
	switch {
	case a.Step != nil:
		signal |= (scopeStep + int32(*a.Step)) << scopeShift
	case a.Execs:
		signal |= scopeExecs << scopeShift
	}
	return signal
}

// SignalsFor returns those of a run's signals that are for a step, as its tasks get them.
func SignalsFor(step uint32, signals []int32) (own []int32) {
	for _, signal := range signals {
		if scope := signal >> scopeShift; scope == 0 || scope == scopeExecs && step > 0 || int64(scope) == scopeStep+int64(step) {
			own = append(own, signal&(1<<scopeShift-1))
		}
	}
	return own
}

// Warning is a signal that a job gets some time before its limit.
type Warning struct {
	Signal int32 // with its Aim attached
	Before time.Duration
}

// For returns a step's warning, and the step's own run time at which it is due.
// There is none if w is nil, or for a step that began after that moment.
func (w *Warning) For(step *Step, limit time.Duration) (signal int32, at time.Duration) {
	if w == nil || limit == 0 || step.Number == HookStep {
		return 0, 0
	}
	own, at := SignalsFor(step.Number, []int32{w.Signal}), max(limit-w.Before, time.Millisecond)-step.Terms.Offset
	if len(own) == 0 || at <= 0 {
		return 0, 0
	}
	return own[0], at
}
