// Package validate checks the fields that many requests have. Its errors have the kind Invalid.
package validate

import (
	"strings"
	"time"

	"xce/fsm/model"
)

// Limits on what users send, beside those of the api and the model. Lengths are in bytes.
const (
	MaxWord     = 256  // a project, a queue, or either side of a label
	MaxLine     = 1024 // a job's name, a key or a reason
	MaxPath     = 4095
	MaxDuration = 100 * 365 * 24 * time.Hour
)

// Errorf returns an error of the kind Invalid.
func Errorf(format string, args ...any) error { return model.Errorf(model.Invalid, format, args...) }

// AsInvalid gives an error the kind Invalid. It returns nil for nil.
func AsInvalid(err error) error {
	if err == nil {
		return nil
	}
	return Errorf("%v", err)
}

// Text refuses text that is longer than maxBytes, or has a NUL byte, which no environment variable can hold.
func Text(what, text string, maxBytes int) error {
	switch {
	case len(text) > maxBytes:
		return Errorf("%s has %d bytes, which is above the limit of %d", what, len(text), maxBytes)
	case strings.ContainsRune(text, 0):
		return Errorf("%s cannot hold a NUL byte", what)
	}
	return nil
}

// Range refuses a number below least or above most.
func Range(what string, n, least, most int32) error {
	if n < least || n > most {
		return Errorf("%s must be from %d to %d, not %d", what, least, most, n)
	}
	return nil
}

// Label checks a host's label.
func Label(label model.Label) error {
	if label.Key == "" || strings.Contains(label.Key, "=") || len(label.Key) > MaxWord || len(label.Value) > MaxWord {
		return Errorf("%.80q is not a label; write KEY=VALUE, with up to %d bytes on each side", label, MaxWord)
	}
	return nil
}
