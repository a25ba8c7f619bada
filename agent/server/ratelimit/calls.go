// Package ratelimit keeps one user's requests from using up the leader's time or a node's memory.
package ratelimit

import (
	"context"
	"sync"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

// What the leader allows each user, so that no flood or polling loop starves the others.
const (
	callsPerSecond = 2000
	callsInBurst   = 20_000
	maxOpenCalls   = 4096
	readsAtOnce    = 2 // each can keep a core busy
)

// ChangesAtOnce is how many of one user's write requests run at once. The rest queue.
const ChangesAtOnce = 32

// Calls limits each user's calls. It refuses a call at once if the user is over the rate or has too many open.
// Otherwise the call queues, but only behind that user's other calls.
type Calls struct {
	mu      sync.Mutex
	users   map[userKey]*quota
	sweepAt int // when users reaches this size, idle users are dropped
}

// userKey keeps an admin apart from a worker's caller with the same uid. Otherwise a worker could use up root's quota,
// and so delay its own removal.
type userKey struct {
	uid   uint32
	admin bool
}

type quota struct {
	nextAllowed time.Time // a leaky bucket: each call moves it forward by 1/callsPerSecond
	open        int
	semaphores  map[api.Effect]chan struct{}
}

// Acquire returns once a call may go ahead. The caller must then call release.
func (l *Calls) Acquire(ctx context.Context, user *model.Caller, effect api.Effect, now time.Time) (release func(), err error) {
	q, err := l.openCall(user, now)
	if err != nil {
		return nil, err
	}
	semaphore := q.semaphores[effect]
	if semaphore == nil { // a long poll costs nothing while it waits
		return func() { l.closeCall(q) }, nil
	}
	select {
	case semaphore <- struct{}{}:
		return func() { <-semaphore; l.closeCall(q) }, nil
	case <-ctx.Done():
		l.closeCall(q)
		return nil, model.Errorf(model.Unavailable, "the call was cut off while it waited for %s's other calls", user.Name)
	}
}

func (l *Calls) openCall(user *model.Caller, now time.Time) (*quota, error) {
	const perCall = time.Second / callsPerSecond
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.quotaOf(userKey{user.UID, user.Admin}, now)
	backlog := max(q.nextAllowed.Sub(now), 0)
	switch {
	case backlog >= callsInBurst*perCall:
		return nil, model.Errorf(model.Busy, "%s makes more than %d calls a second; use an array or --from to submit, and job wait to wait", user.Name, callsPerSecond)
	case q.open >= maxOpenCalls:
		return nil, model.Errorf(model.Busy, "%s is at the limit of %d calls at once; one job wait can take many ids", user.Name, maxOpenCalls)
	}
	q.nextAllowed = now.Add(backlog + perCall)
	q.open++
	return q, nil
}

func (l *Calls) closeCall(q *quota) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q.open--
}

func (l *Calls) quotaOf(who userKey, now time.Time) *quota {
	if known := l.users[who]; known != nil {
		return known
	}
	if len(l.users) >= l.sweepAt {
		active := map[userKey]*quota{}
		for other, q := range l.users {
			if q.open > 0 || q.nextAllowed.After(now) {
				active[other] = q
			}
		}
		l.users, l.sweepAt = active, 2*len(active)+1024
	}
	l.users[who] = &quota{semaphores: map[api.Effect]chan struct{}{
		api.Reads: make(chan struct{}, readsAtOnce), api.Changes: make(chan struct{}, ChangesAtOnce),
	}}
	return l.users[who]
}
