package server

import (
	"context"
	"sync"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

// lockout holds the long polls and Raft connections that are open, so that a
// removal or a revocation ends them at once.
type lockout struct {
	mu     sync.Mutex
	passes map[*pass]struct{}

	holders keyHolders
}

// pass is something that may stay open while its check holds.
type pass struct {
	check func(*state.State) error
	cut   func()
}

// admit watches a pass until release is called. The caller checks it once
// afterwards, in case the last review came just before.
func (l *lockout) admit(p *pass) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.passes == nil {
		l.passes = map[*pass]struct{}{}
	}
	l.passes[p] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.passes, p)
	}
}

func (l *lockout) review(view *state.State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := range l.passes {
		if p.check(view) != nil {
			delete(l.passes, p)
			go p.cut()
		}
	}
}

// handle runs a route's handler. A long poll ends as soon as its caller is no
// longer trusted, and no read gives away what happened since. A change is judged
// as it is proposed, since it may itself end its caller's trust.
func (l *lockout) handle(ctx context.Context, c *call, r request) (any, error) {
	switch r.route.effect {
	case api.Changes:
		return r.route.handle(ctx, c, r.Message)
	case api.Waits:
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer l.admit(&pass{check: r.checkStanding, cut: cancel})()
	}
	if err := r.checkStanding(c.Leadership.View()); err != nil {
		return nil, err
	}
	reply, err := r.route.handle(ctx, c, r.Message)
	if lost := r.checkStanding(c.Leadership.View()); lost != nil {
		return nil, lost
	}
	return reply, err
}

// checkStanding refuses a request whose node has been removed, or whose token
// or session has been revoked.
func (r request) checkStanding(view *state.State) error {
	if err := checkMember(view, r.peer); err != nil {
		return err
	}
	if r.token != nil {
		return r.checkToken(view)
	}
	if r.voucher != nil && r.voucher.Session != nil {
		if model.TimeOf(r.voucher.Session.Began) <= view.SignedOut(r.voucher.Name) {
			return model.Errorf(model.Unauthenticated, "the sessions of %s have been revoked; run `xce ui` again", r.voucher.Name)
		}
		_, err := vouchedBy(view, r)
		return err
	}
	return nil
}
