package node

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/fsm/state"
	"xce/gossip"
	"xce/node/leader"
)

// Dispatcher gives the leader's pure core its clocks, its log and its callers,
// in every term that this node leads.
type Dispatcher struct {
	node *Node
	log  hclog.Logger

	mu     sync.Mutex
	latest *office
}

// office is the core of one term.
type office struct {
	*Leadership
	node  *Node
	start time.Time
	log   hclog.Logger

	// mu is held while the view is fetched and while commands are queued, so the
	// core sees views in order and the log gets its commands in order.
	mu   sync.Mutex
	core *leader.Core

	scheduled progress
}

// NewDispatcher returns a dispatcher, which does its work in Run.
func NewDispatcher(n *Node, log hclog.Logger) *Dispatcher {
	return &Dispatcher{node: n, log: log}
}

// Run schedules jobs and times workers out whenever this node leads, until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	for {
		leadership, err := d.node.AwaitLeadership(ctx)
		if err != nil || ctx.Err() != nil {
			return
		}
		office := d.officeFor(leadership)
		if office == nil {
			continue
		}
		term, cancel := context.WithCancel(leadership.Context())
		release := context.AfterFunc(ctx, cancel)
		var loops sync.WaitGroup
		loops.Go(func() { office.schedule(term) })
		loops.Go(func() { office.watchWorkers(term) })
		loops.Wait()
		release()
		cancel()
	}
}

// officeFor returns the one office of a term, or nil if the term is over.
func (d *Dispatcher) officeFor(leadership *Leadership) *office {
	if leadership == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	view := leadership.View()
	if leadership.Context().Err() != nil {
		return nil
	}
	if d.latest == nil || d.latest.Leadership != leadership {
		d.latest = &office{Leadership: leadership, node: d.node, log: d.log, start: time.Now(), core: leader.New(view, 0)}
	}
	return d.latest
}

func (o *office) uptime() time.Duration { return time.Since(o.start) }

// schedule makes a pass over each new view, once the last pass has been applied.
func (o *office) schedule(ctx context.Context) {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for ctx.Err() == nil {
		changed, view, began := o.node.FSM().Changed(), o.View(), time.Now()
		o.node.passing.begin()
		command := leader.Next(view, o.Now())
		o.node.passing.end()
		o.node.passes.since(began)
		if command != nil {
			if _, err := o.Propose(ctx, command); err == nil {
				o.scheduled.reach(view.Index)
				continue
			}
			alarm.Reset(retryPause)
		} else {
			o.scheduled.reach(view.Index)
			alarm.Reset(min(view.NextDue().Sub(o.Now()), time.Hour))
		}
		select {
		case <-changed:
		case <-alarm.C:
		case <-ctx.Done():
		}
	}
}

// retryPause follows a command that the log did not take.
const retryPause = 100 * time.Millisecond

func (o *office) watchWorkers(ctx context.Context) {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for ctx.Err() == nil {
		changed := o.node.FSM().Changed()
		o.mu.Lock()
		verdicts, next := o.core.Overdue(o.View(), o.uptime())
		for _, verdict := range verdicts {
			o.insist(verdict)
		}
		o.mu.Unlock()
		alarm.Reset(next)
		select {
		case <-changed:
		case <-alarm.C:
		case <-ctx.Done():
		}
	}
}

// insist queues a command about a worker, and repeats it until it is applied
// or the term ends.
func (o *office) insist(command state.Command) {
	switch verdict := command.(type) {
	case *state.Absent:
		o.log.Warn("worker is unavailable; its jobs run on", "worker", verdict.Worker)
	case *state.Lose:
		o.log.Warn("worker passed worker_timeout; its jobs are lost", "worker", verdict.Worker)
		o.node.losses.Add(1)
	}
	outcome := o.Enqueue(command)
	go func() {
		for (<-outcome).Err != nil {
			select {
			case <-o.Context().Done():
				return
			case <-time.After(retryPause):
				outcome = o.Enqueue(command)
			}
		}
	}()
}

// Hint passes on what gossip has seen, if this node leads.
func (d *Dispatcher) Hint(event gossip.Event) {
	o := d.officeFor(d.node.Leadership())
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	var command state.Command
	if event.Left {
		command = o.core.Left(o.View(), event.Name, event.Incarnation)
	} else {
		command = o.core.Back(o.View(), event.Name, event.Incarnation, o.uptime())
	}
	if command != nil {
		o.insist(command)
	}
}
