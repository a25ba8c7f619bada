package rpc

import (
	"context"
	"errors"
	"time"

	"xce/agent/api"
	"xce/agent/server/auth"
	"xce/agent/server/codec"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
	"xce/node/leader"
)

// HandleAsLeader answers a request as the leader.
func (s *Server) HandleAsLeader(ctx context.Context, leadership *node.Leadership, r Request) wire.Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(leadership.Context(), cancel)()

	c := &Call{Leadership: leadership, Server: s, ID: codec.RequestID(r.Message)}
	if err := s.enrollFounder(ctx, c); err != nil {
		return codec.Reject(r.Message, err)
	}
	var err error
	if c.Principal, err = s.Auth.Identify(leadership.View(), leadership.Now(), r.Credentials, r.Route.Path, r.Route.Allowed); err != nil {
		return codec.Reject(r.Message, err)
	}
	c.Reauthorize = r.Check
	if c.Is(auth.Anyone) && !r.Route.is(Unmetered) {
		release, err := s.calls.Acquire(ctx, &c.Caller, rateLimitClassOf(r.Route), time.Now())
		if err != nil {
			return codec.Reject(r.Message, err)
		}
		defer release()
	}
	reply, err := s.handle(ctx, c, r)
	if err != nil && model.KindOf(err) == "" {
		if ctx.Err() != nil || errors.Is(err, context.Canceled) {
			err = model.Errorf(model.Unavailable, "%s stopped leading", s.Identity.Name)
		} else {
			s.Log.Error("a call failed", "route", r.Path, "error", err)
		}
	}
	if stall, refused := errors.AsType[leader.StallError](err); refused && c.proposals <= 1 {
		return rejectStalled(r, stall)
	}
	return codec.Respond(r.Message, reply, err)
}

// stallRetryAfter is the Retry-After, in seconds, when the leader has been unable to commit for a long time. It exceeds
// a command's default timeout, so the command fails at once.
const stallRetryAfter = "60"

// rejectStalled is the answer while the leader cannot commit. Starting or killing a step never gets the long Retry-After, so its caller
// keeps retrying: the running job may outlast the stall.
func rejectStalled(r Request, stall leader.StallError) wire.Answer {
	answer := codec.Reject(r.Message, stall)
	if stall.Lasting && r.Path != api.StepStart.Path && r.Path != api.StepKill.Path {
		answer.Header.Set(wire.HeaderRetryAfter, stallRetryAfter)
	}
	return answer
}

// enrollFounder adds a new cluster's first node to the state, since no other node has admitted it.
func (s *Server) enrollFounder(ctx context.Context, c *Call) error {
	if auth.HasNodes(c.Leadership.View()) {
		return nil
	}
	self := s.Identity
	_, err := c.Propose(ctx, &state.Enroll{Node: model.Node{Name: self.Name, ID: self.ID, Role: self.Role, Addr: s.Addr, Format: fsm.Format}})
	return err
}

// handle runs a route's handler, and checks the caller's credentials again. A long poll ends as soon as they are revoked, and a read
// returns nothing from after the revocation. For a change they are checked at the proposal and not afterwards, since the change may itself
// revoke them.
func (s *Server) handle(ctx context.Context, c *Call, r Request) (any, error) {
	switch r.Route.Effect {
	case api.Changes:
		return r.Route.Handle(ctx, c, r.Message)
	case api.Waits:
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer s.Revoker.Watch(r.Check, cancel)()
	}
	if err := r.Check(c.Leadership.View()); err != nil {
		return nil, err
	}
	reply, err := r.Route.Handle(ctx, c, r.Message)
	if revoked := r.Check(c.Leadership.View()); revoked != nil {
		return nil, revoked
	}
	return reply, err
}
