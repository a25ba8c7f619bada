package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/wait"
)

// maxCommandBytes is the largest encoded command that the log takes.
const maxCommandBytes = 64 << 20

const (
	maxBatchBytes  = 500 << 10             // a larger command goes alone
	enqueueTimeout = 50 * time.Millisecond // between checks of whether the term is over
)

// Outcome is what became of a command. Err is set if it was not applied, or may
// not have been. If it was applied and refused, Result.Err says so.
type Outcome struct {
	Result state.Result
	Index  uint64 // of its entry
	Err    error
}

// Propose logs a command and waits until it has been applied, or the log stalls.
// The result and the error are those of its Outcome.
func (l *Leadership) Propose(ctx context.Context, command state.Command) (state.Result, error) {
	if ctx.Err() != nil {
		return state.Result{}, unavailable(context.Cause(ctx))
	}
	for done := l.Enqueue(command); ; {
		stall := l.node.stall.read()
		if stall.cause != nil && len(done) == 0 {
			return state.Result{}, uncertain(stall.cause)
		}
		select {
		case outcome := <-done:
			return outcome.Result, outcome.Err
		case <-stall.began:
		case <-ctx.Done():
			return state.Result{}, uncertain(context.Cause(ctx))
		}
	}
}

// Enqueue is Propose without the wait. Commands are applied in the order of the
// calls. One Outcome arrives, by the end of the term, and need not be read.
func (l *Leadership) Enqueue(command state.Command) <-chan Outcome {
	done := make(chan Outcome, 1)
	view := l.View()
	command = view.Fit(command)
	if err := view.Gate(command); err != nil {
		done <- Outcome{Err: err}
	} else if err := l.node.stall.refusal(); err != nil {
		done <- Outcome{Err: err}
	} else if encoded, err := encode(command); err != nil {
		done <- Outcome{Err: err}
	} else if !l.queue.push(proposal{encoded, done}) {
		done <- Outcome{Err: unavailable(context.Cause(l.ctx))}
	}
	return done
}

func encode(command state.Command) ([]byte, error) {
	encoded, err := fsm.EncodeCommand(command)
	if len(encoded) > maxCommandBytes {
		return nil, model.Errorf(model.Invalid, "the request needs %d MiB of log, and the limit is %d MiB; split it up",
			len(encoded)>>20+1, maxCommandBytes>>20)
	}
	if err == nil {
		// Once logged, a command that cannot be read back would stop every controller for good.
		_, _, err = fsm.DecodeCommand(encoded)
	}
	if err != nil {
		return nil, model.Errorf(model.Invalid, "the request cannot be stored: %v", err)
	}
	return encoded, nil
}

// write turns whatever is queued into entries, until the term ends. Commands that arrive
// while one entry is being committed form the next, so batches grow with the load.
func (l *Leadership) write() {
	context.AfterFunc(l.ctx, func() { l.queue.close().fail(unavailable(context.Cause(l.ctx))) })
	for wait.Receive(l.ctx, l.queue.filled) {
		if proposals := l.queue.take(); len(proposals) > 0 {
			l.commitBatch(proposals)
		}
	}
}

func (l *Leadership) commitBatch(proposals batch) {
	// Raft may never answer once it has shut down.
	stop := context.AfterFunc(l.ctx, func() { proposals.fail(uncertain(context.Cause(l.ctx))) })
	began := time.Now()
	results, err := l.commit(fsm.Seal(l.Now(), proposals.commands()))
	l.node.commits.observeSince(began)
	if !stop() {
		return
	}
	if err != nil {
		proposals.fail(uncertain(err))
	}
	index := l.View().Index // this is the only writer
	for i, result := range results {
		proposals[i].done <- Outcome{Result: result, Index: index}
	}
}

func (l *Leadership) commit(entry []byte) ([]state.Result, error) {
	l.node.committing.Begin()
	defer l.node.committing.End()
	for l.ctx.Err() == nil {
		future := l.node.raft.Apply(entry, enqueueTimeout)
		if err := future.Error(); errors.Is(err, raft.ErrEnqueueTimeout) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err, halted := future.Response().(error); halted {
			return nil, err
		}
		return future.Response().([]state.Result), nil
	}
	return nil, context.Cause(l.ctx)
}

type proposal struct {
	command []byte
	done    chan<- Outcome
}

type batch []proposal

func (b batch) commands() [][]byte {
	commands := make([][]byte, len(b))
	for i, p := range b {
		commands[i] = p.command
	}
	return commands
}

func (b batch) fail(err error) {
	for _, p := range b {
		p.done <- Outcome{Err: err}
	}
}

// queue holds the proposals that are in no entry yet.
type queue struct {
	filled chan struct{}

	mu      sync.Mutex
	waiting batch
	closed  bool
}

func (q *queue) push(p proposal) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false
	}
	q.waiting = append(q.waiting, p)
	wait.Notify(q.filled)
	return true
}

// take removes as many proposals as fit in an entry.
func (q *queue) take() batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	count, size := 0, 0
	for _, p := range q.waiting {
		if size += len(p.command); size > maxBatchBytes && count > 0 {
			break
		}
		count++
	}
	taken := q.waiting[:count]
	if q.waiting = q.waiting[count:]; len(q.waiting) > 0 {
		wait.Notify(q.filled)
	} else {
		q.waiting = nil
	}
	return taken
}

// drain removes every proposal.
func (q *queue) drain() batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	left := q.waiting
	q.waiting = nil
	return left
}

func (q *queue) close() batch {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	return q.drain()
}
