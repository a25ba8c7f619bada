package agent

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"xce/node/wait"
)

// By default Go lets garbage grow as large as the live heap. A controller's heap is mostly pending jobs, which make no garbage; running
// jobs do. So the headroom (the garbage allowed between collections) is scaled by the number of workers instead.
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
	var heap runtime.MemStats // importing runtime/metrics would slow the start of every xce command
	for tick, current := time.Tick(time.Second), uint64(100); ; {
		runtime.ReadMemStats(&heap)
		live := heap.NextGC * 100 / (100 + current)
		headroom := uint64(baseHeadroom + workers()*headroomPerWorker)
		percent := min(max(100*headroom/(live+1), minGCPercent), maxGCPercent)
		if percent != current {
			debug.SetGCPercent(int(percent))
			current = percent
		}
		if !wait.Receive(ctx, tick) {
			return
		}
	}
}
