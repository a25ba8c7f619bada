package model

import (
	"slices"
	"testing"
)

func TestManyFailuresKeepThoseThatDecideTheStatus(t *testing.T) {
	var failures []Failure
	for rank := range uint32(600) {
		failure := Failure{Rank: rank, Code: int32(rank / 3)}
		if failure.Signaled = rank >= 100 && rank < 200; failure.Signaled {
			failure.Code = 130 + int32(rank/10)
		}
		failures = NoteFailure(failures, failure)
	}
	first := slices.IndexFunc(failures, func(f Failure) bool { return f.Signaled })
	if len(failures) > maxFailures+4 || failures[first].Rank != 100 || failures[len(failures)-1].Code != 199 {
		t.Errorf("got %+v", failures)
	}
}
