package sim

import (
	"encoding/binary"
	"errors"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
)

var (
	admin = model.Caller{Name: "root", Admin: true}
	users = []model.Caller{{Name: "ann", UID: 1001}, {Name: "bob", UID: 1002}, {Name: "eve", UID: 1003}}

	clients = wire{name: "client"} // never cut
)

// clientTimeout is how long a client waits for an answer before it asks again.
const clientTimeout = 3 * time.Second

// request is a user's command, which is sent under one id until it is answered.
type request struct {
	w        *world
	once     *state.Once
	tries    int
	answered bool
	then     func(state.Result)
}

// ask sends a command until it is answered. It passes the answer to then, which may be nil.
func (w *world) ask(by model.Caller, command state.Command, then func(state.Result)) {
	w.requests++
	w.unanswered++
	r := &request{w: w, once: &state.Once{By: by, Command: command}, then: then}
	binary.BigEndian.PutUint64(r.once.ID[:], w.requests)
	r.try()
}

func (r *request) try() {
	r.tries++
	w, try := r.w, r.tries
	again := func() {
		if !r.answered && r.tries == try {
			r.try()
		}
	}
	failed := func() { w.after(min(20*time.Millisecond<<min(try, 6), time.Second), again) }
	w.after(clientTimeout, again)
	w.reach(&clients, func(o *office) {
		if o.workers == nil {
			failed()
			return
		}
		o.propose(r.once, leader.FailOnStall, func(outcome leader.Outcome) {
			if model.KindOf(outcome.Err) == model.Unavailable {
				failed()
				return
			}
			if refusal, is := errors.AsType[*model.Error](outcome.Err); is {
				w.tally.seen["requests refused for an old controller"]++
				outcome.Result.Refusal = refusal
			}
			w.send(&clients, func() { r.receive(outcome.Result) }, failed)
		})
	}, failed)
}

func (r *request) receive(result state.Result) {
	if r.answered {
		return
	}
	r.answered = true
	r.w.unanswered--
	if r.then != nil {
		r.then(result)
	}
}
