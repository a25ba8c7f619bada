package model

import "time"

// MaxSignal is the highest number that a signal has.
const MaxSignal = 64

// SignalScope says which processes get a signal. The zero value means every process of every step.
type SignalScope struct {
	Step  *uint32 `json:"step,omitempty"`  // only this step; 0 is the job's command
	Execs bool    `json:"execs,omitempty"` // only the steps after the job's command
	Alone bool    `json:"alone,omitempty"` // only the first process of each task, not its descendants
}

// A run stores each signal as one number: the signal in bits 0 to 6, FirstProcessOnly in bit 7, and the choice of steps
// above that.
const (
	// FirstProcessOnly marks a signal that is only for each task's first process.
	FirstProcessOnly = 1 << 7

	scopeShift      = 8
	scopeLaterSteps = 1
	scopeStep       = 2 // plus the step's number
)

// Encode packs a signal and its scope into one number.
func (s SignalScope) Encode(signal int32) int32 {
	if s.Alone {
		signal |= FirstProcessOnly
	}
	switch {
	case s.Step != nil:
		signal |= (scopeStep + int32(*s.Step)) << scopeShift
	case s.Execs:
		signal |= scopeLaterSteps << scopeShift
	}
	return signal
}

// SignalsFor returns the encoded signals that apply to a step, without their choice of steps.
func SignalsFor(step uint32, signals []int32) (forStep []int32) {
	for _, signal := range signals {
		if scope := signal >> scopeShift; scope == 0 || scope == scopeLaterSteps && step > 0 || int64(scope) == scopeStep+int64(step) {
			forStep = append(forStep, signal&(1<<scopeShift-1))
		}
	}
	return forStep
}

// Warning is a signal that a job gets some time before its limit.
type Warning struct {
	Signal int32 // encoded with its SignalScope
	Before time.Duration
}

// For returns the warning signal for a step, and how long after the step's start it is due. The signal is 0 if w is
// nil, or if the step began after the warning was due.
func (w *Warning) For(step *Step, limit time.Duration) (signal int32, at time.Duration) {
	if w == nil || limit == 0 || step.Number == HookStep {
		return 0, 0
	}
	forStep, at := SignalsFor(step.Number, []int32{w.Signal}), max(limit-w.Before, time.Millisecond)-step.Options.Offset
	if len(forStep) == 0 || at <= 0 {
		return 0, 0
	}
	return forStep[0], at
}

// DecodeSignal undoes SignalScope.Encode.
func DecodeSignal(encoded int32) (signal int32, target SignalScope) {
	scope := encoded >> scopeShift
	if scope >= scopeStep {
		target.Step = new(uint32(scope - scopeStep))
	}
	target.Execs, target.Alone = scope == scopeLaterSteps, encoded&FirstProcessOnly != 0
	return encoded & (FirstProcessOnly - 1), target
}
