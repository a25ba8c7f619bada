package server

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"xce/fsm/model/units"
)

// maxSharedCalls bounds the threads that one SharedCalls can lose to calls that never return.
const maxSharedCalls = 64

// errHung says that a call has yet to return.
var errHung = errors.New("no answer")

// SharedCalls makes calls that may never return, as on a hung disk. However
// often one is repeated, it holds one thread, and no caller for long.
type SharedCalls[T any] struct {
	mu      sync.Mutex
	running map[string]*sharedCall[T]
}

type sharedCall[T any] struct {
	began time.Time
	done  chan struct{}
	value T
	err   error
}

// Do makes a call, or shares the one with the same key that is under way. It
// gives up once that is older than limit.
func (s *SharedCalls[T]) Do(key string, limit time.Duration, call func() (T, error)) (none T, err error) {
	c := s.start(key, call)
	if c == nil {
		return none, fmt.Errorf("%w to %d earlier calls", errHung, maxSharedCalls)
	}
	select {
	case <-c.done:
		return c.value, c.err
	case <-time.After(limit - time.Since(c.began)):
		return none, fmt.Errorf("%w for %s", errHung, units.Duration(time.Since(c.began).Round(time.Second)))
	}
}

func (s *SharedCalls[T]) start(key string, call func() (T, error)) *sharedCall[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.running[key]; c != nil || len(s.running) >= maxSharedCalls {
		return c
	}
	if s.running == nil {
		s.running = map[string]*sharedCall[T]{}
	}
	c := &sharedCall[T]{began: time.Now(), done: make(chan struct{})}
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
