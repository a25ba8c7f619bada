package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
	"xce/node/leader"
	"xce/node/wait"
)

var errCutOff = model.Errorf(model.Unavailable, "the call was cut off")

// driver calls Step on the state machines of one term, and does what each Ready asks.
type driver struct {
	*node.Leadership
	node *node.Node
	log  hclog.Logger

	scheduledIndex atomic.Uint64
	passCompleted  wait.Signal

	mu      sync.Mutex
	workers *leader.Workers
}

// run steps a state machine until it has an Answer, or ctx or the term ends. For a Call, worker is the caller's name.
// The lock is held from fetching a Step's view until its commands are queued, so that views and commands stay in order.
func (d *driver) run(ctx context.Context, lock *sync.Mutex, worker string, step func(leader.Input) leader.Ready) leader.Answer {
	timer := time.NewTimer(leader.Never)
	defer timer.Stop()
	var (
		outcomes      <-chan leader.Outcome
		outcome       *leader.Outcome
		waitsForDisks bool
	)
	for {
		// The channels are fetched before the input, so that no change is missed.
		events := [...]<-chan struct{}{
			leader.ViewChanged:   d.node.FSM().Changed(),
			leader.WorkerChanged: d.node.FSM().WorkerChanged(worker),
			leader.PassCompleted: d.passCompleted.Next(),
		}
		lock.Lock()
		in := d.input()
		in.Outcome, in.WaitsForDisks = outcome, waitsForDisks
		ready := step(in)
		if d.handleReady(ready); ready.Propose != nil {
			outcomes = d.Enqueue(ready.Propose)
		}
		lock.Unlock()
		if ready.Answer != nil {
			return *ready.Answer
		}

		if outcome, waitsForDisks = nil, false; ready.Deadline > 0 {
			timer.Reset(ready.Deadline - d.Uptime())
			select {
			case arrived := <-outcomes:
				outcome, outcomes = &arrived, nil
			case <-timer.C:
				waitsForDisks = outcomes != nil && d.node.WaitsForDisks()
			case <-events[ready.WakeOn]:
			case <-ctx.Done():
			case <-d.Context().Done():
			}
		}
		if ready.WakeOn == leader.WorkerChanged {
			Yield() // the next Step may build a reply
		}
		if d.Context().Err() != nil {
			return leader.Answer{Err: errNotLeading}
		} else if ctx.Err() != nil {
			return leader.Answer{Err: errCutOff}
		}
	}
}

func (d *driver) input() leader.Input {
	return leader.Input{Scheduled: d.scheduledIndex.Load(), View: d.View(), Now: d.Uptime(), ClusterTime: d.Now()}
}

// handleReady does the parts of a Ready that need no waiting.
func (d *driver) handleReady(ready leader.Ready) {
	for _, command := range ready.MustLog {
		switch c := command.(type) {
		case *state.Absent:
			d.log.Warn("worker is unavailable; its jobs run on", "worker", c.Worker)
		case *state.DeclareLost:
			d.log.Warn("worker passed worker_timeout; its jobs are lost", "worker", c.Worker)
			d.node.CountLoss()
		}
		d.MustLog(command)
	}
	if ready.LostTasks {
		d.node.CountLoss()
	}
	if ready.Scheduled != 0 {
		d.scheduledIndex.Store(ready.Scheduled)
		d.passCompleted.Broadcast()
	}
}
