package spawn

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
)

const (
	// activeSpawners is the most that work at once, apart from those that have stalled.
	activeSpawners = 4
	// idleTimeout is short, so that an idle host has none.
	idleTimeout = 2 * time.Second
	// maxDeaths is how many new spawners may be killed over one request.
	maxDeaths = 3
)

// Pool has spawners do requests. Its methods may be called from any goroutine.
type Pool struct {
	reaper *Reaper
	slots  chan struct{}

	mu     sync.Mutex
	idle   []*conn // the longest idle first
	stalls stalls
}

// NewPool returns a pool in which up to so many spawners may stall. Only one with a reaper can launch.
func NewPool(reaper *Reaper, mostStalled int) *Pool {
	return &Pool{reaper: reaper, slots: make(chan struct{}, min(max(runtime.NumCPU(), 2), activeSpawners)), stalls: newStalls(mostStalled)}
}

// Launch starts a task's first process, with a user's rights or for nil with this process's.
// If it waits long on one thing, it says so through stuck.
//
// If it returns ctx's error, no process has started, or ever will. Any other error is a *Failure.
func (p *Pool) Launch(ctx context.Context, user *protocol.User, launch *Launch, stuck func(on string)) (*Child, error) {
	_, child, err := p.do(ctx, &request{User: user, Launch: launch}, stuck)
	return child, err
}

// owner is the user that a spawner serves: a uid, or -1 for this process itself.
type owner int64

func (r *request) owner() owner {
	if r.User == nil {
		return -1
	}
	return owner(r.User.UID)
}

// do tries a request until it has an answer.
func (p *Pool) do(ctx context.Context, r *request, stuck func(on string)) (reply, *Child, error) {
	began, deaths := time.Now(), 0
	for {
		t := &attempt{pool: p, request: r, stuck: stuck}
		err := t.run(ctx)
		wait, _ := errors.AsType[*retry](err)
		switch {
		case errors.Is(err, errSpawnerGone):
			if t.fresh {
				deaths++
			}
			if deaths == maxDeaths {
				return reply{}, nil, &Failure{Detail: "the process that was launching it was killed"}
			}
			continue
		case wait == nil && err != nil && !errors.Is(err, ctx.Err()):
			return reply{}, nil, replyTo(err).Failure
		case wait == nil:
			return t.reply, t.child, err
		}
		if err := awaitRetry(ctx, began, wait, t.stallEnded, stuck); err != nil {
			return reply{}, nil, err
		}
	}
}

// awaitRetry returns when a request is worth another try.
func awaitRetry(ctx context.Context, began time.Time, wait *retry, stallEnded <-chan struct{}, stuck func(on string)) error {
	var poll <-chan time.Time
	if !wait.Avoided {
		poll = time.After(min(time.Millisecond+time.Since(began)/8, time.Second))
	}
	tell := time.After(core.StuckAfter - time.Since(began))
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tell:
			stuck(wait.On)
		case <-stallEnded:
			return nil
		case <-poll:
			return nil
		}
	}
}

// take returns a spawner for an attempt that holds a slot.
func (p *Pool) take(t *attempt) (*conn, error) {
	p.mu.Lock()
	who := t.request.owner()
	t.stallEnded, t.request.Resolve = p.stalls.ended, len(p.stalls.all) > 0
	var err error
	if t.request.Avoid, err = p.stalls.toAvoid(who, t.request.User == nil && len(t.request.Launch.Args) > 0); err != nil {
		p.mu.Unlock()
		return nil, err
	}
	for i, c := range slices.Backward(p.idle) {
		if c.owner == who {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.mu.Unlock()
			return c, nil
		}
	}
	p.mu.Unlock()
	t.fresh = true
	c, err := p.dial(who)
	if errors.Is(err, unix.EAGAIN) {
		return nil, &retry{On: waitingForPID}
	} else if err != nil {
		return nil, fmt.Errorf("cannot start a spawner: %w", err)
	}
	return c, nil
}

// put takes back a spawner that has answered.
func (p *Pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls.remove(c)
	if len(p.idle) == 2*activeSpawners {
		go p.discard(p.idle[0])
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle, c.idleSince = append(p.idle, c), time.Now()
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idleTimeout, func() { p.expire(c) })
	}
}

func (p *Pool) expire(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch i, left := slices.Index(p.idle, c), idleTimeout-time.Since(c.idleSince); {
	case i < 0:
		c.expiry = nil
	case left > 0:
		c.expiry.Reset(left)
	default:
		p.idle = slices.Delete(p.idle, i, i+1)
		go p.discard(c)
	}
}

// discard kills a spawner. One that does not die counts as stalled until it does.
func (p *Pool) discard(c *conn) {
	c.process.kill()
	if !c.awaitEnd(time.Now().Add(stallAfter)) {
		p.stall(c)
		c.awaitEnd(time.Time{})
	}
	c.process.reap()
	c.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls.remove(c)
}

// stall notes what a spawner is waiting for, which it returns.
func (p *Pool) stall(c *conn) access {
	at := c.page.access()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls.all[c] = at
	return at
}
