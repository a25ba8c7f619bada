// Package sharedcall bounds blocking calls that may never return. It is singleflight with a timeout.
package sharedcall

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"xce/fsm/model/units"
)

// maxRunning bounds the threads that one Group can lose to calls that never return.
const maxRunning = 64

// ErrHung says that a call has not returned in time.
var ErrHung = errors.New("no answer")

// Timeout is ErrHung, with the age of the call.
type Timeout struct{ Age time.Duration }

func (t Timeout) Error() string { return fmt.Sprintf("%v for %s", ErrHung, units.Duration(t.Age)) }
func (t Timeout) Unwrap() error { return ErrHung }

// Group makes calls that may never return, as on a hung disk. However often such a call is repeated, it blocks only one
// thread, and no caller for long.
type Group[T any] struct {
	mu      sync.Mutex
	running map[string]*flight[T]
}

type flight[T any] struct {
	began time.Time
	done  chan struct{}
	value T
	err   error
}

// Do makes a call, or waits for the call with the same key that is in progress. It gives up once that call is older
// than timeout.
func (s *Group[T]) Do(key string, timeout time.Duration, call func() (T, error)) (zero T, err error) {
	c := s.start(key, call)
	if c == nil {
		return zero, fmt.Errorf("%w to %d earlier calls", ErrHung, maxRunning)
	}
	select {
	case <-c.done:
		return c.value, c.err
	case <-time.After(timeout - time.Since(c.began)):
		return zero, Timeout{time.Since(c.began).Round(time.Second)}
	}
}

func (s *Group[T]) start(key string, call func() (T, error)) *flight[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.running[key]; c != nil || len(s.running) >= maxRunning {
		return c
	}
	if s.running == nil {
		s.running = map[string]*flight[T]{}
	}
	c := &flight[T]{began: time.Now(), done: make(chan struct{})}
	s.running[key] = c
	go func() {
		c.value, c.err = call()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, key)
		close(c.done)
	}()
	return c
}
