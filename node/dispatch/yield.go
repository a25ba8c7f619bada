package dispatch

import (
	"runtime"
	"sync"
)

// callsPerYield is how many callers of Yield proceed in each round of Go's run queue. While long
// work keeps every core busy, a round takes ten milliseconds or more.
const callsPerYield = 64

var yield struct { // global, because the whole process shares Go's run queue
	sync.Mutex
	calls uint
}

// Yield gives up the CPU every 64 calls, so that workers' requests do not starve Raft.
// One log entry may wake thousands of workers' calls, and a failover brings as many TLS handshakes.
func Yield() {
	yield.Lock()
	defer yield.Unlock()
	if yield.calls++; yield.calls%callsPerYield == 0 {
		runtime.Gosched()
	}
}
