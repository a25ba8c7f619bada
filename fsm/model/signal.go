package model

import "time"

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

// MaxSteps is the most steps that a run may have.
const MaxSteps = 100_000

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

// SignalFor returns a run's signal as a step's tasks get it, or 0 if it is not for them.
func SignalFor(step uint32, signal int32) int32 {
	if scope := signal >> scopeShift; scope == 0 || scope == scopeExecs && step > 0 || scope == scopeStep+int32(step) {
		return signal & (1<<scopeShift - 1)
	}
	return 0
}

// Warning is a signal that a job gets some time before its limit.
type Warning struct {
	Signal int32 // with its Aim attached; 0 for none
	Before time.Duration
}
