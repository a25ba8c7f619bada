package leader

import (
	"errors"
	"time"

	"xce/fsm/model"
)

// Unavailable is the error for a request that changed nothing.
func Unavailable(cause error) error {
	return model.Errorf(model.Unavailable, "no answer from the leader: %v; try again", cause)
}

// Uncertain is the error for a change that may yet be committed.
func Uncertain(cause error) error {
	return model.Errorf(model.Unavailable, "the change may or may not have been made: %v", cause)
}

// lastingAfter is the age at which a stall is reported as Lasting. A shorter stall may only mean
// that the peer that could take over is briefly busy.
const lastingAfter = 2 * time.Second

// StallError refuses a change, which has not been logged, during a stall: a time in which
// the leader can commit nothing, and no other controller can take over.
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
