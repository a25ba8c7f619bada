package node

import (
	"runtime"
	"sync"
)

var yielding sync.Mutex // one for the process, as Go's run queue is

// GiveWay lets a crowd go on one at a time, each after whatever else can run.
// One entry may wake thousands of workers' calls, and a failover brings as many
// handshakes. If Raft's heartbeats queued behind them, the leader would be deposed.
func GiveWay() {
	yielding.Lock()
	defer yielding.Unlock()
	runtime.Gosched()
}
