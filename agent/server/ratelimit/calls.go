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
	callsOpen      = 4096
	readsAtOnce    = 2 // each can keep a core busy
)

// ChangesAtOnce is how many of one user's changes run while the rest queue.
const ChangesAtOnce = 32

// Calls limits users' calls. Past the rate or the number of open calls it
// refuses at once, and below them a user's calls queue behind only that user's.
type Calls struct {
	mu      sync.Mutex
	users   map[userKey]*quota
	sweepAt int // the number of users at which the idle ones are forgotten
}

// userKey keeps an admin apart from what workers ask under the same uid, or a
// worker could use up root's quota, and so delay its own removal.
type userKey struct {
	uid   uint32
	admin bool
}

type quota struct {
	nextAllowed time.Time // each call moves it on by its share of a second
	open        int
	semaphores  map[api.Effect]chan struct{}
}

// Acquire returns once a call may go ahead. The caller must then call release.
func (l *Calls) Acquire(ctx context.Context, user *model.Caller, effect api.Effect, now time.Time) (release func(), err error) {
	q, err := l.count(user, now)
	if err != nil {
		return nil, err
	}
	semaphore := q.semaphores[effect]
	if semaphore == nil { // a call that waits costs nothing meanwhile
		return func() { l.uncount(q) }, nil
	}
	select {
	case semaphore <- struct{}{}:
		return func() { <-semaphore; l.uncount(q) }, nil
	case <-ctx.Done():
		l.uncount(q)
		return nil, model.Errorf(model.Unavailable, "the call was cut off while it waited for %s's other calls", user.Name)
	}
}

func (l *Calls) count(user *model.Caller, now time.Time) (*quota, error) {
	const each = time.Second / callsPerSecond
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.quotaOf(userKey{user.UID, user.Admin}, now)
	owed := max(q.nextAllowed.Sub(now), 0)
	switch {
	case owed >= callsInBurst*each:
		return nil, model.Errorf(model.Busy, "%s makes more than %d calls a second; use an array or --from to submit, and job wait to wait", user.Name, callsPerSecond)
	case q.open >= callsOpen:
		return nil, model.Errorf(model.Busy, "%s is at the limit of %d calls at once; one job wait can take many ids", user.Name, callsOpen)
	}
	q.nextAllowed = now.Add(owed + each)
	q.open++
	return q, nil
}

func (l *Calls) uncount(q *quota) {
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
