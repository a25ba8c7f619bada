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
)

var errCutOff = model.Errorf(model.Unavailable, "the call was cut off")

// driver steps the state machines of one term.
type driver struct {
	*node.Leadership
	node     *node.Node
	log      hclog.Logger
	lastPass atomic.Pointer[pass]

	mu      sync.Mutex
	workers *leader.Workers
}

// pass is a completed pass of the scheduler.
type pass struct {
	index      uint64        // of its view
	superseded chan struct{} // closed by the next
}

// run steps a state machine until it answers, ctx ends or the term does. It holds the lock from fetching a Step's
// view until it has queued that Step's commands, so that both stay in order. Worker is whom WorkerChanged is about.
func (d *driver) run(ctx context.Context, lock *sync.Mutex, worker string, step func(leader.Input) leader.Ready) leader.Answer {
	timer := time.NewTimer(leader.Never)
	defer timer.Stop()
	var (
		logged        <-chan leader.Outcome
		outcome       *leader.Outcome
		waitsForDisks bool
	)
	for {
		// The channels are fetched before the input, so that no change is missed.
		events := [...]<-chan struct{}{
			leader.ViewChanged:   d.node.FSM().Changed(),
			leader.WorkerChanged: d.node.FSM().WorkerChanged(worker),
			leader.PassCompleted: d.lastPass.Load().superseded,
		}
		lock.Lock()
		in := d.input()
		in.Outcome, in.WaitsForDisks = outcome, waitsForDisks
		ready := step(in)
		if d.carryOut(ready); ready.Propose != nil {
			logged = d.Enqueue(ready.Propose)
		}
		lock.Unlock()
		if ready.Answer != nil {
			return *ready.Answer
		}

		if outcome, waitsForDisks = nil, false; ready.Deadline > 0 {
			timer.Reset(ready.Deadline - d.Uptime())
			select {
			case arrived := <-logged:
				outcome, logged = &arrived, nil
			case <-timer.C:
				waitsForDisks = logged != nil && d.node.WaitsForDisks()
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
	return leader.Input{Scheduled: d.lastPass.Load().index, View: d.View(), Now: d.Uptime(), ClusterTime: d.Now()}
}

// carryOut does the parts of a Ready that need no waiting.
func (d *driver) carryOut(ready leader.Ready) {
	for _, command := range ready.MustLog {
		switch c := command.(type) {
		case *state.Absent:
			d.log.Warn("worker is unavailable; its jobs run on", "worker", c.Worker)
		case *state.Lose:
			d.log.Warn("worker passed worker_timeout; its jobs are lost", "worker", c.Worker)
			d.node.CountLoss()
		}
		d.MustLog(command)
	}
	if ready.LostTasks {
		d.node.CountLoss()
	}
	if ready.Scheduled != 0 {
		close(d.lastPass.Swap(&pass{ready.Scheduled, make(chan struct{})}).superseded)
	}
}
