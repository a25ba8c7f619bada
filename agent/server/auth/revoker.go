package auth

import (
	"sync"

	"xce/fsm/state"
)

// Revoker tracks the open long polls and Raft connections, so that a node's removal or a token's revocation ends them
// at once.
type Revoker struct {
	mu      sync.Mutex
	watches map[*watch]struct{}
}

// watch is a call or connection that may stay open while its check passes.
type watch struct {
	check      func(*state.State) error
	disconnect func()
}

// Watch calls disconnect once check fails, unless release has been called. The caller must run check itself after Watch,
// in case the revocation came just before.
func (r *Revoker) Watch(check func(*state.State) error, disconnect func()) (release func()) {
	w := &watch{check, disconnect}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watches == nil {
		r.watches = map[*watch]struct{}{}
	}
	r.watches[w] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.watches, w)
	}
}

// Recheck runs every check against a view, and disconnects each watch whose check fails.
func (r *Revoker) Recheck(view *state.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for w := range r.watches {
		if w.check(view) != nil {
			delete(r.watches, w)
			go w.disconnect()
		}
	}
}
