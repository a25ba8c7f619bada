package base

import (
	"errors"
	"fmt"

	"xce/cli/attach"
	"xce/fsm/model"
)

// The exit statuses.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitUnavailable = 3
)

// usageError is a fault in the command line itself.
type usageError struct{ error }

// BadUsage marks an error as a fault in the command line, so that the exit status is 2.
func BadUsage(err error) error { return usageError{err} }

// Usagef is BadUsage with a formatted message.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Finish reports a command's error, and returns the exit status for it.
func (a *App) Finish(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[attach.ExitStatus](err); ok {
		return int(status)
	}
	a.Notef("%v", err)
	if _, ok := errors.AsType[usageError](err); ok {
		return ExitUsage
	}
	if IsUnavailable(err) {
		return ExitUnavailable
	}
	return ExitFailed
}

// IsUnavailable reports whether an error means that the cluster did not answer.
func IsUnavailable(err error) bool { return model.KindOf(err) == model.Unavailable }
