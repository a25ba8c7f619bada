// Package dispatch runs node/leader's Scheduler, Workers and Call state machines, in every term that this
// node leads. It decides nothing: it supplies goroutines, timers, workers' calls and the log.
package dispatch

import (
	"context"
	"sync"

	"github.com/hashicorp/go-hclog"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/gossip"
	"xce/node"
	"xce/node/leader"
	"xce/sched"
)

var errNotLeading = model.Errorf(model.Unavailable, "this controller does not lead")

// Dispatcher makes a new driver for each term that this node leads.
type Dispatcher struct {
	node *node.Node
	log  hclog.Logger

	mu     sync.Mutex
	latest *driver
}

// New returns a dispatcher, which does its work in Run.
func New(n *node.Node, log hclog.Logger) *Dispatcher {
	return &Dispatcher{node: n, log: log}
}

// Run schedules jobs and times workers out whenever this node leads, until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if _, err := d.node.AwaitLeadership(ctx); err != nil {
			return
		}
		if term := d.currentDriver(); term != nil {
			scheduler := leader.Scheduler{Pass: d.timedPass}
			var loops sync.WaitGroup
			// The scheduler has a lock of its own, so that a pass and workers' calls never wait for each other.
			loops.Go(func() { term.run(ctx, new(sync.Mutex), "", scheduler.Step) })
			loops.Go(func() { term.run(ctx, &term.mu, "", term.workers.Step) })
			loops.Wait()
		}
	}
}

func (d *Dispatcher) timedPass(view *state.State) *state.Schedule {
	defer d.node.BeginPass()()
	return sched.Pass(view)
}

// current returns the one driver of the present term, or nil if this node does not lead.
func (d *Dispatcher) currentDriver() *driver {
	d.mu.Lock()
	defer d.mu.Unlock()
	leadership := d.node.Leadership()
	if leadership == nil {
		return nil
	}
	if d.latest == nil || d.latest.Leadership != leadership {
		view := leadership.View()
		if leadership.Context().Err() != nil { // the view may be a later leader's
			return nil
		}
		d.latest = &driver{Leadership: leadership, node: d.node, log: d.log, workers: leader.NewWorkers(view, leadership.Uptime())}
	}
	return d.latest
}

// Sync answers a worker's call.
func (d *Dispatcher) Sync(ctx context.Context, request model.SyncRequest) (model.SyncReply, error) {
	term := d.currentDriver()
	if term == nil {
		return model.SyncReply{}, errNotLeading
	}
	answer := term.run(ctx, &term.mu, request.Worker, term.workers.NewCall(&request).Step)
	if answer.Confirm {
		if err := term.Confirm(ctx); err != nil {
			return model.SyncReply{}, err
		}
	}
	if answer.Err != nil {
		return model.SyncReply{}, answer.Err
	}
	return *answer.Reply, nil
}

// Hint tells leader.Workers that gossip saw a worker leave or come back. It does nothing unless this node leads.
func (d *Dispatcher) Hint(event gossip.Event) {
	if term := d.currentDriver(); term != nil {
		term.mu.Lock()
		defer term.mu.Unlock()
		term.handleReady(term.workers.Hint(term.input(), event.Name, event.Incarnation, event.Left))
	}
}

// Samples returns the latest usage of a worker's tasks. There are none unless this node leads.
func (d *Dispatcher) Samples(worker string) model.HostSamples {
	term := d.currentDriver()
	if term == nil {
		return model.HostSamples{}
	}
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.workers.Samples(worker, term.Uptime())
}
