package workers

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/node/wait"
)

// Jitter spreads out the reconnects of workers that have all lost their leader, so that their handshakes do not disturb
// the election. In a small cluster it costs a few milliseconds.
type Jitter struct{ spread atomic.Int64 }

const (
	spreadPerWorker = time.Millisecond
	electionTime    = time.Second
)

// Update scales the jitter to the number of workers that the leader reports.
func (j *Jitter) Update(reply *model.SyncReply) {
	spread := min(time.Duration(reply.WorkerCount)*spreadPerWorker, api.MaxHold)
	if reply.Lease > 0 {
		spread = min(spread, reply.Lease/8)
	}
	j.spread.Store(int64(spread))
}

// willWait reports whether the next failure will be followed by a wait.
func (j *Jitter) willWait() bool { return j.spread.Load() > 0 }

// wait sleeps for a random time, but only after the first of a series of failures.
func (j *Jitter) wait(ctx context.Context) {
	if spread := time.Duration(j.spread.Swap(0)); spread > 0 {
		wait.Sleep(ctx, min(spread, electionTime)+rand.N(spread))
	}
}
