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
	"xce/agent/supervisor/reap"
)

const (
	// activeSpawners is how many spawners may work at once, not counting those that have stalled.
	activeSpawners = 4
	// idleTimeout is how long an unused spawner is kept. It is short, so that an idle host has none.
	idleTimeout = 2 * time.Second
	// maxSpawnerDeaths is how many newly started spawners may die before a request fails.
	maxSpawnerDeaths = 3
)

// Pool runs requests in spawner processes. It is safe for concurrent use.
type Pool struct {
	reaper  *reap.Reaper
	permits chan struct{} // a semaphore for the active spawners

	mu     sync.Mutex
	idle   []*conn // the longest idle first
	stalls stalls
}

// NewPool returns a pool in which up to maxStalled spawners may stall. A pool with a nil reaper cannot Launch.
func NewPool(reaper *reap.Reaper, maxStalled int) *Pool {
	return &Pool{reaper: reaper, permits: make(chan struct{}, min(max(runtime.NumCPU(), 2), activeSpawners)), stalls: newStalls(maxStalled)}
}

// Launch starts a task's first process as user, or as this process's user if that is nil. If it waits for a long time,
// it calls stuck with what it is waiting for.
//
// If it returns ctx's error, no process has started, or ever will. Any other error is a *Failure.
func (p *Pool) Launch(ctx context.Context, user *protocol.User, launch *Launch, stuck func(on string)) (*reap.Child, error) {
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

// do repeats a request until it succeeds or fails for good.
func (p *Pool) do(ctx context.Context, r *request, stuck func(on string)) (reply, *reap.Child, error) {
	began, deaths := time.Now(), 0
	for {
		t := &attempt{pool: p, request: r, reportStuck: stuck}
		err := t.run(ctx)
		needsRetry, _ := errors.AsType[*retry](err)
		switch {
		case errors.Is(err, errSpawnerGone):
			if t.newSpawner {
				deaths++
			}
			if deaths == maxSpawnerDeaths {
				return reply{}, nil, &Failure{Detail: "the process that was launching it was killed"}
			}
			continue
		case needsRetry == nil && err != nil && !errors.Is(err, ctx.Err()):
			return reply{}, nil, replyTo(err).Failure
		case needsRetry == nil:
			return t.reply, t.child, err
		}
		if err := awaitRetry(ctx, began, needsRetry, t.stallEnded, stuck); err != nil {
			return reply{}, nil, err
		}
	}
}

// awaitRetry waits until a request is worth another try.
func awaitRetry(ctx context.Context, began time.Time, cause *retry, stallEnded <-chan struct{}, stuck func(on string)) error {
	var poll <-chan time.Time
	if !cause.Avoided {
		poll = time.After(min(time.Millisecond+time.Since(began)/8, time.Second))
	}
	reportAt := time.After(core.StuckAfter - time.Since(began))
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-reportAt:
			stuck(cause.On)
		case <-stallEnded:
			return nil
		case <-poll:
			return nil
		}
	}
}

// takeSpawner returns an idle or a new spawner, for an attempt that holds a permit.
func (p *Pool) takeSpawner(t *attempt) (*conn, error) {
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
	t.newSpawner = true
	c, err := p.startSpawner(who)
	if errors.Is(err, unix.EAGAIN) {
		return nil, &retry{On: waitingForPID}
	} else if err != nil {
		return nil, fmt.Errorf("cannot start a spawner: %w", err)
	}
	return c, nil
}

// putIdle adds a spawner to the idle list, once it has replied.
func (p *Pool) putIdle(c *conn) {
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

// discard kills a spawner. If it does not die at once, it counts as stalled until it does.
func (p *Pool) discard(c *conn) {
	c.process.kill()
	if !c.awaitExit(time.Now().Add(stallCheckInterval)) {
		p.markStalled(c)
		c.awaitExit(time.Time{})
	}
	c.process.reap()
	c.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls.remove(c)
}

// markStalled records that a spawner has stalled, and returns the access that it is blocked in.
func (p *Pool) markStalled(c *conn) access {
	at := c.page.access()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls.all[c] = at
	return at
}
