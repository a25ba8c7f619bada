package transport

import (
	"errors"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRequestsAreTrimmedToTheSnapshot(t *testing.T) {
	for covered, want := range map[uint64]struct{ previous, entries int }{9: {10, 2}, 10: {0, 2}, 11: {0, 1}, 50: {0, 0}} {
		request := raft.AppendEntriesRequest{PrevLogEntry: 10, Entries: []*raft.Log{{Index: 11}, {Index: 12}}, LeaderCommitIndex: 99}
		trimApplied(&request, covered)
		if int(request.PrevLogEntry) != want.previous || len(request.Entries) != want.entries || request.LeaderCommitIndex != 12 {
			t.Errorf("with a snapshot at %d: %+v", covered, request)
		}
	}
}

func TestCallsAreBoundedInBytes(t *testing.T) {
	half, huge := &raft.Log{Data: make([]byte, bytesPerCall/2)}, &raft.Log{Data: make([]byte, bytesPerCall+1)}
	for want, entries := range [][]*raft.Log{{}, {huge, half}, {half, half, half}} {
		if got := len(limitEntries(entries)); got != want {
			t.Errorf("%d entries go in one call, want %d", got, want)
		}
	}
}

func TestFaultsOfAPeer(t *testing.T) {
	now := time.Now()
	long := now.Add(-time.Minute)
	soon := now.Add(time.Minute) // so that a slow test does not make it silent
	for _, c := range []struct {
		Contact
		want string
	}{
		{Contact{at: soon, caughtUpAt: soon}, ""},
		{Contact{at: soon, caughtUpAt: soon, unreadySince: soon}, ""},
		{Contact{at: soon, caughtUpAt: soon, unreadySince: long}, "it cannot write its log"},
		{Contact{at: soon, caughtUpAt: soon, err: errors.New(errBusy.Error())}, "it cannot write its log"},
		{Contact{at: soon, caughtUpAt: long}, "it lags behind the leader's log"},
		{Contact{at: long, caughtUpAt: long}, ""},
	} {
		if got := c.Fault(); got != c.want {
			t.Errorf("%+v has the fault %q, want %q", c.Contact, got, c.want)
		}
	}
}

func TestElectionTimeoutFollowsTheDelays(t *testing.T) {
	after := func(timeout, total, delay time.Duration) time.Duration {
		for range total / tickEvery {
			timeout = adaptTimeout(timeout, tickEvery, delay)
		}
		return timeout
	}
	for what, c := range map[string]struct{ got, want time.Duration }{
		"on a quiet machine":       {after(minTimeout, time.Minute, pollAfter), minTimeout},
		"after one long pause":     {adaptTimeout(minTimeout, time.Hour, time.Hour), 2 * minTimeout},
		"with delays of a second":  {after(minTimeout, time.Second, time.Second), 3 * time.Second},
		"with delays of a minute":  {after(minTimeout, time.Second, time.Minute), RaftTimeout},
		"half a minute after them": {after(RaftTimeout, 30*time.Second, 0), minTimeout},
	} {
		if c.got != c.want {
			t.Errorf("%s it is %v, want %v", what, c.got, c.want)
		}
	}
}
