// Package dispatch runs node/leader's pure core, in every term that this node leads.
// It supplies the clocks and the workers' calls, and logs the commands that come out.
package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/fsm/state"
	"xce/gossip"
	"xce/node"
	"xce/node/leader"
	"xce/node/wait"
)

// Dispatcher has a leader loop for each term.
type Dispatcher struct {
	node *node.Node
	log  hclog.Logger

	mu     sync.Mutex
	latest *leaderLoop
}

// leaderLoop drives the core for one term.
type leaderLoop struct {
	*node.Leadership
	node  *node.Node
	start time.Time
	log   hclog.Logger

	// mu is held while the view is fetched and while commands are queued, so the
	// core sees views in order and the log gets its commands in order.
	mu   sync.Mutex
	core *leader.Core

	scheduled progress
}

// New returns a dispatcher, which does its work in Run.
func New(n *node.Node, log hclog.Logger) *Dispatcher {
	return &Dispatcher{node: n, log: log}
}

// Run schedules jobs and times workers out whenever this node leads, until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	for {
		leadership, err := d.node.AwaitLeadership(ctx)
		if err != nil || ctx.Err() != nil {
			return
		}
		l := d.loopFor(leadership)
		if l == nil {
			continue
		}
		term, cancel := context.WithCancel(leadership.Context())
		release := context.AfterFunc(ctx, cancel)
		var loops sync.WaitGroup
		loops.Go(func() { l.schedule(term) })
		loops.Go(func() { l.watchWorkers(term) })
		loops.Wait()
		release()
		cancel()
	}
}

// loopFor returns the one leader loop of a term, or nil if the term is over.
func (d *Dispatcher) loopFor(leadership *node.Leadership) *leaderLoop {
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
		d.latest = &leaderLoop{Leadership: leadership, node: d.node, log: d.log, start: time.Now(), core: leader.New(view, 0)}
	}
	return d.latest
}

func (l *leaderLoop) uptime() time.Duration { return time.Since(l.start) }

// schedule makes a pass over each new view, once the last pass has been applied.
func (l *leaderLoop) schedule(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		changed, view, done := l.node.FSM().Changed(), l.View(), l.node.BeginPass()
		command := leader.Next(view, l.Now())
		done()
		if command != nil {
			if _, err := l.Propose(ctx, command); err == nil {
				l.scheduled.advance(view.Index)
				continue
			}
			timer.Reset(retryPause)
		} else {
			l.scheduled.advance(view.Index)
			timer.Reset(min(view.NextDue().Sub(l.Now()), time.Hour))
		}
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// retryPause is the pause after a command that could not be logged.
const retryPause = 100 * time.Millisecond

func (l *leaderLoop) watchWorkers(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		changed := l.node.FSM().Changed()
		l.mu.Lock()
		commands, next := l.core.Overdue(l.View(), l.uptime())
		for _, command := range commands {
			l.proposeUntilApplied(command)
		}
		l.mu.Unlock()
		timer.Reset(next)
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// proposeUntilApplied queues a command about a worker, and repeats it until it is applied
// or the term ends.
func (l *leaderLoop) proposeUntilApplied(command state.Command) {
	switch c := command.(type) {
	case *state.Absent:
		l.log.Warn("worker is unavailable; its jobs run on", "worker", c.Worker)
	case *state.Lose:
		l.log.Warn("worker passed worker_timeout; its jobs are lost", "worker", c.Worker)
		l.node.CountLoss()
	}
	outcome := l.Enqueue(command)
	go func() {
		for (<-outcome).Err != nil && wait.Sleep(l.Context(), retryPause) {
			outcome = l.Enqueue(command)
		}
	}()
}

// Hint tells the core that gossip saw a worker leave or come back, if this node leads.
func (d *Dispatcher) Hint(event gossip.Event) {
	l := d.loopFor(d.node.Leadership())
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var command state.Command
	if event.Left {
		command = l.core.Left(l.View(), event.Name, event.Incarnation)
	} else {
		command = l.core.Back(l.View(), event.Name, event.Incarnation, l.uptime())
	}
	if command != nil {
		l.proposeUntilApplied(command)
	}
}
