// Package expect holds the assertions that the tests of the agent's packages share.
package expect

import (
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

// NoError ends the test if there is an error.
func NoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ErrorLine fails the test unless an error is one line, and contains the given text.
func ErrorLine(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, words)
	}
}

// Refusal ends the test unless an error is of the given kind and contains the given text.
func Refusal(t *testing.T, err error, kind model.Kind, words string) {
	t.Helper()
	if model.KindOf(err) != kind || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v (%s), want kind %s with %q", err, model.KindOf(err), kind, words)
	}
}

// Invalid fails the test unless an error is short, is of the kind Invalid and contains the given text.
func Invalid(t *testing.T, err error, words string) {
	t.Helper()
	if model.KindOf(err) != model.Invalid || !strings.Contains(err.Error(), words) || len(err.Error()) > 250 {
		t.Errorf("got %.300v, want one short refusal with %q", err, words)
	}
}

// NilOrInvalid fails unless err is nil, or a short refusal of the request as invalid.
func NilOrInvalid(t *testing.T, err error) {
	t.Helper()
	if err != nil && (model.KindOf(err) != model.Invalid || len(err.Error()) > 2*validate.MaxLine) {
		t.Fatalf("refused with the kind %q: %.3000v", model.KindOf(err), err)
	}
}

// Eventually waits up to a minute for a condition.
func Eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Findings ends the test unless each finding has advice, and begins as wanted: "CHECK NODE: PROBLEM".
func Findings(t *testing.T, found []api.Finding, want ...string) {
	t.Helper()
	matches := func(f api.Finding, start string) bool {
		return f.Advice != "" && strings.HasPrefix(f.Check+" "+f.Node+": "+f.Problem, start)
	}
	if !slices.EqualFunc(found, want, matches) {
		t.Fatalf("found %+v\nwant %q", found, want)
	}
}
