package leader

import (
	"cmp"
	"time"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

const (
	// MaxBatchBytes is the most that the commands of one entry add up to. A larger command goes alone.
	MaxBatchBytes = 500 << 10
	// maxCommandBytes is the largest encoded command that the log takes.
	maxCommandBytes = 64 << 20
)

// Outcome is what became of a command. Err is set if it was not applied, or may
// not have been. If it was applied and refused, Result.Err says so.
type Outcome struct {
	Result state.Result
	Index  uint64 // of its entry
	Err    error
}

// Mode says what a proposal does when the log is stalled or fails.
type Mode uint8

const (
	// TryOnce waits for the result of its entry, even through a stall.
	TryOnce Mode = iota
	// FailOnStall is TryOnce, except that a stall ends the wait with an Uncertain error.
	FailOnStall
	// RetryUntilApplied is queued again after each failure, until the term ends.
	RetryUntilApplied
)

// Proposal is a command on its way to the log.
type Proposal struct {
	encoded []byte
	invalid error // why it can never be logged
	mode    Mode
	done    func(Outcome)
}

// NewProposal checks that every controller can read a command, and encodes it. That may be slow, so it
// is separate from Push. The Queue calls done once, by the end of the term; done must not block or use the Queue.
func NewProposal(view *state.State, command state.Command, mode Mode, done func(Outcome)) Proposal {
	p := Proposal{mode: mode, done: done}
	command = view.Downgrade(command)
	if p.invalid = view.CheckFormat(command); p.invalid == nil {
		p.encoded, p.invalid = encode(command)
	}
	return p
}

func encode(command state.Command) ([]byte, error) {
	encoded, err := fsm.EncodeCommand(command)
	if len(encoded) > maxCommandBytes {
		return nil, model.Errorf(model.Invalid, "the request needs %d MiB of log, and the limit is %d MiB; split it up",
			len(encoded)>>20+1, maxCommandBytes>>20)
	}
	if err == nil {
		// Once logged, a command that cannot be read back would stop every controller for good.
		_, _, err = fsm.DecodeCommand(encoded)
	}
	if err != nil {
		return nil, model.Errorf(model.Invalid, "the request cannot be stored: %v", err)
	}
	return encoded, nil
}

// Queue batches one term's proposals into log entries, in order. One entry is in flight at a time, and
// the commands that arrive meanwhile form the next, so batches grow with the load.
//
// Its driver calls Ready after each other method, has Raft commit the commands, and calls Advance.
type Queue struct {
	waiting  []Proposal
	inFlight []Proposal
	retries  []Proposal // pushed again at retryAt
	retryAt  time.Duration

	stall        error // why the leader can commit nothing, or nil
	stalledSince time.Duration
	closed       error // set once the term has ended
}

// Push adds a proposal. During a stall, or after Close, the proposal fails at once.
func (q *Queue) Push(now time.Duration, p Proposal) {
	if err := cmp.Or(p.invalid, q.closed); err != nil {
		p.done(Outcome{Err: err})
	} else if q.stall != nil {
		q.fail(now, stallError(q.stall, now-q.stalledSince >= lastingAfter), p)
	} else {
		q.waiting = append(q.waiting, p)
	}
}

// Ready returns the commands of the next entry, if one should be written now.
// If there are none, Ready must be called again by the deadline.
func (q *Queue) Ready(now time.Duration) (commands [][]byte, deadline time.Duration) {
	if len(q.inFlight) > 0 {
		return nil, Never
	}
	if due := q.retries; now >= q.retryAt {
		q.retries, q.retryAt = nil, Never
		for _, p := range due {
			q.Push(now, p)
		}
	}
	size := 0
	for _, p := range q.waiting {
		if size += len(p.encoded); size > MaxBatchBytes && commands != nil {
			break
		}
		commands = append(commands, p.encoded)
	}
	if q.inFlight, q.waiting = q.waiting[:len(commands)], q.waiting[len(commands):]; len(q.waiting) == 0 {
		q.waiting = nil // so that the commands are freed with their entry
	}
	return commands, q.retryAt
}

// Advance takes the results of the entry in flight, or the error that Raft returned for it.
func (q *Queue) Advance(now time.Duration, index uint64, results []state.Result, err error) {
	if err != nil {
		q.fail(now, Uncertain(err), q.inFlight...)
	} else {
		for i, p := range q.inFlight {
			p.done(Outcome{Result: results[i], Index: index})
		}
	}
	q.inFlight = nil
}

// SetStall says why the leader can commit nothing. A nil cause ends the stall.
func (q *Queue) SetStall(now time.Duration, cause error) {
	began := q.stall == nil && cause != nil
	if q.stall = cause; !began {
		return
	}
	// Commands left in the queue could be applied long after their callers gave up.
	q.fail(now, stallError(cause, false), q.waiting...)
	q.waiting, q.stalledSince = nil, now
	for i, p := range q.inFlight {
		if p.mode == FailOnStall {
			p.done(Outcome{Err: Uncertain(cause)})
			q.inFlight[i].done = func(Outcome) {}
		}
	}
}

// Close ends the term, and fails every proposal. It does not wait for Raft, which may never answer once it has shut down.
func (q *Queue) Close(cause error) {
	q.closed = Unavailable(cause)
	q.fail(0, Uncertain(cause), q.inFlight...)
	q.fail(0, q.closed, append(q.retries, q.waiting...)...)
	q.inFlight, q.waiting, q.retries = nil, nil, nil
}

func (q *Queue) fail(now time.Duration, err error, proposals ...Proposal) {
	for _, p := range proposals {
		if p.mode == RetryUntilApplied && q.closed == nil {
			q.retries, q.retryAt = append(q.retries, p), min(q.retryAt, now+retryPause)
		} else {
			p.done(Outcome{Err: err})
		}
	}
}
