package node

import (
	"errors"
	"sync"
	"time"

	"xce/fsm/model"
)

// lastingAfter is the age at which a stall is reported as Lasting. A shorter one may only mean
// that the peer that could take over is briefly busy.
const lastingAfter = 2 * time.Second

// Stalled reports whether this controller leads, can commit nothing, and has no successor.
func (n *Node) Stalled() bool { return n.stall.refusal() != nil }

// StallError refuses a change, which has not been logged, because the leader can
// commit nothing and has no successor.
type StallError struct {
	error
	Lasting bool // the stall is older than lastingAfter, so a caller should not wait for it to end
}

func (e StallError) Unwrap() error { return e.error }

func stallError(cause error, lasting bool) error {
	return StallError{model.Errorf(model.Unavailable, "%v", cause), lasting}
}

// IsStall reports whether an error is a StallError.
func IsStall(err error) bool {
	_, stalled := errors.AsType[StallError](err)
	return stalled
}

// stall is a time in which a leader can commit nothing.
type stall struct {
	mu sync.Mutex
	stallState
}

type stallState struct {
	cause error // nil if there is no stall
	since time.Time
	began chan struct{} // closed while there is a cause
}

func (s *stall) set(cause error) (was error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch was, s.cause = s.cause, cause; {
	case cause != nil && was == nil:
		s.since = time.Now()
		close(s.began)
	case cause == nil && was != nil:
		s.began = make(chan struct{})
	}
	return was
}

func (s *stall) read() stallState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stallState
}

// refusal returns a StallError during a stall, and otherwise nil.
func (s *stall) refusal() error {
	now := s.read()
	if now.cause == nil {
		return nil
	}
	return stallError(now.cause, time.Since(now.since) >= lastingAfter)
}
