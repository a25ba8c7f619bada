package api

import "xce/fsm/model"

// Error is a refusal: a kind for programs, and one line for people that says
// what was wrong and what to do.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	// Code names the cause, for the few refusals that a program may have to tell from others of their kind.
	Code Code `json:"code,omitempty" format:"2"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap lets the rest of xce read the kind and the code.
func (e *Error) Unwrap() error { return (*model.Error)(e) }

// KindOf returns the kind of the Error in err's chain, or "" if there is none.
func KindOf(err error) Kind { return model.KindOf(err) }

// CodeOf returns the code of the Error in err's chain, or "" if there is none. A leader that runs xce's first release sends none.
func CodeOf(err error) Code { return model.CodeOf(err) }

// asError turns an error that has a kind into an *Error, as it leaves this package.
func asError(err error) error {
	if kind := KindOf(err); kind != "" {
		return &Error{Kind: kind, Message: err.Error(), Code: CodeOf(err)}
	}
	return err
}
