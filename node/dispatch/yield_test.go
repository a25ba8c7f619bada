package dispatch

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// The spinners stand for long listings, a snapshot or a pass.
func BenchmarkYieldBesideLongWork(b *testing.B) {
	var over atomic.Bool
	defer over.Store(true)
	for range 2 * runtime.GOMAXPROCS(0) {
		go func() {
			for !over.Load() {
				_ = time.Now()
			}
		}()
	}
	for b.Loop() {
		var callers sync.WaitGroup
		for range 256 {
			callers.Go(Yield)
		}
		callers.Wait()
	}
}
