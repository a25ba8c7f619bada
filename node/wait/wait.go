// Package wait has cancellable waits for the packages under node, and a timer for work that may hang.
package wait

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Receive waits for a channel, and reports false if ctx ends first.
func Receive[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool { return Receive(ctx, time.After(d)) }

// Call runs a function that may never return, and gives up on it when either context ends.
func Call(ctx, other context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-other.Done():
		return context.Cause(other)
	}
}

// Notify sends on a channel, unless that would block.
func Notify(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Signal wakes all who wait for it. To miss no change, a waiter calls Next before it reads what may change.
type Signal struct{ next atomic.Pointer[chan struct{}] }

// Next returns a channel that the next Broadcast closes.
func (s *Signal) Next() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		s.next.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// Broadcast wakes the waiters.
func (s *Signal) Broadcast() {
	if next := s.next.Swap(nil); next != nil {
		close(*next)
	}
}

// Work measures how long some operations have run with none of them finishing. It reads no clock: its
// owner calls Advance, and so can leave out time in which the process was paused.
type Work struct {
	mu      sync.Mutex
	running int
	waited  time.Duration
}

// Begin counts one more operation as running.
func (w *Work) Begin() { w.add(1) }

// End counts one operation as finished, and sets the age to 0.
func (w *Work) End() { w.add(-1) }

// Reset sets the age to 0.
func (w *Work) Reset() { w.add(0) }

func (w *Work) add(count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running += count; count <= 0 {
		w.waited = 0
	}
}

// Advance adds to the age, if any operation is running.
func (w *Work) Advance(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running > 0 {
		w.waited += d
	}
}

// Age is how long the running operations have waited.
func (w *Work) Age() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.waited
}
