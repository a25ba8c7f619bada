package ratelimit

import (
	"context"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

var flooder, bystander = &model.Caller{Name: "flooder", UID: 1}, &model.Caller{Name: "bystander", UID: 2}

func TestLimiterRefusesOnlyTheFlooderAndOnlyForAWhile(t *testing.T) {
	var limiter Calls
	now := time.Now()
	admitted := func(user *model.Caller, tries int) (count int) {
		for range tries {
			if release, err := limiter.Acquire(t.Context(), user, api.Reads, now); err == nil {
				release()
				count++
			} else if model.KindOf(err) != model.Busy {
				t.Fatal(err)
			}
		}
		return count
	}
	if got := admitted(flooder, 2*callsInBurst); got != callsInBurst {
		t.Errorf("a burst got %d calls in", got)
	}
	for uid := range uint32(3000) { // enough to sweep
		if admitted(&model.Caller{UID: 100 + uid}, 1) != 1 {
			t.Fatal("another user was refused")
		}
	}
	if admitted(&model.Caller{UID: flooder.UID, Admin: true}, 1) != 1 {
		t.Error("an admin was refused for what a worker asked under that uid")
	}
	now = now.Add(time.Second)
	if got := admitted(flooder, callsInBurst); got != callsPerSecond {
		t.Errorf("a second later, %d calls got in", got)
	}
}

func TestLimiterQueuesAUserBehindTheirOwnCalls(t *testing.T) {
	var limiter Calls
	acquire := func(ctx context.Context, user *model.Caller, effect api.Effect) (func(), error) {
		return limiter.Acquire(ctx, user, effect, time.Now())
	}
	var release func()
	for range readsAtOnce {
		release, _ = acquire(t.Context(), flooder, api.Reads)
	}
	gaveUp, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := acquire(gaveUp, flooder, api.Reads); model.KindOf(err) != model.Unavailable {
		t.Errorf("one read too many: %v", err)
	}
	if _, err := acquire(t.Context(), bystander, api.Reads); err != nil {
		t.Errorf("another user's read: %v", err)
	}
	if _, err := acquire(t.Context(), flooder, api.Changes); err != nil {
		t.Errorf("the flooder's kill: %v", err)
	}
	release()
	if _, err := acquire(t.Context(), flooder, api.Reads); err != nil {
		t.Errorf("a read after one has ended: %v", err)
	}
	for range maxOpenCalls - readsAtOnce - 1 {
		if _, err := acquire(t.Context(), flooder, api.Waits); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := acquire(t.Context(), flooder, api.Waits); model.KindOf(err) != model.Busy {
		t.Errorf("one open call too many: %v", err)
	}
}
