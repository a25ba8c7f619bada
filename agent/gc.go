package agent

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// Go lets garbage grow as large as the live heap, and a controller's is mostly
// waiting jobs, which make none. Garbage comes of running jobs, so the headroom
// goes by the number of workers.
const (
	minGCPercent      = 35
	maxGCPercent      = 200
	baseHeadroom      = 8 << 20
	headroomPerWorker = 128 << 10
)

// tuneGC adjusts the garbage collector until ctx ends, unless the admin has set GOGC.
func tuneGC(ctx context.Context, workers func() int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	var heap runtime.MemStats // runtime/metrics would add to every command's start-up
	for tick, set := time.Tick(time.Second), uint64(100); ; {
		runtime.ReadMemStats(&heap)
		live := heap.NextGC * 100 / (100 + set)
		room := uint64(baseHeadroom + workers()*headroomPerWorker)
		percent := min(max(100*room/(live+1), minGCPercent), maxGCPercent)
		if percent != set {
			debug.SetGCPercent(int(percent))
			set = percent
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
