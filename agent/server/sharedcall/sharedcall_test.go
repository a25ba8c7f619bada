package sharedcall

import (
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"xce/agent/server/expect"
)

func TestCallsThatHangAreBounded(t *testing.T) {
	var calls Group[int]
	var made atomic.Int32
	hung := make(chan struct{})
	call := func() (int, error) {
		made.Add(1)
		<-hung
		return 7, nil
	}
	for i := range 10 * maxRunning {
		if _, err := calls.Do(strconv.Itoa(i/5), time.Microsecond, call); !errors.Is(err, ErrHung) {
			t.Fatalf("call %d gave %v", i, err)
		}
	}
	first := calls.start("0", call)
	close(hung)
	if <-first.done; first.value != 7 {
		t.Errorf("the shared call gave %d", first.value)
	}
	expect.Eventually(t, "every call has returned", func() bool {
		calls.mu.Lock()
		defer calls.mu.Unlock()
		return len(calls.running) == 0
	})
	if made.Load() != maxRunning {
		t.Errorf("%d calls were made, want %d", made.Load(), maxRunning)
	}
	if n, err := calls.Do("0", time.Minute, func() (int, error) { return 8, nil }); n != 8 || err != nil {
		t.Errorf("a later call gave %d, %v", n, err)
	}
}
