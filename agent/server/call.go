package server

import (
	"context"
	"errors"
	"time"

	"xce/agent/api"
	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

// call is a request at the leader, with what the leader believes of its caller.
type call struct {
	model.Caller
	GID  uint32
	GIDs []uint32 // supplementary groups; Caller.Groups has names

	// Node is the node whose socket or certificate the call came from. It is
	// empty for a client's token.
	Node       string
	Leadership *node.Leadership

	server  *Server
	kinds   callers
	peer    pki.Peer
	token   *pki.Token
	id      wire.RequestID
	changes byte
	// standing is asked again before each change, since a call may have waited long for its turn.
	standing func(*state.State) error
}

// read returns a view that holds every change acknowledged before the call.
func (c *call) read(ctx context.Context) (*state.State, error) { return c.Leadership.Read(ctx) }

// change has a command obeyed in the caller's name, once however often the
// request is repeated. A handler that makes several must make them in one order.
func (c *call) change(ctx context.Context, command state.Command) (state.Result, error) {
	id := c.id
	id[0] += c.changes
	c.changes++
	return c.propose(ctx, &state.Once{ID: id, By: c.Caller, Command: command})
}

// propose logs a command that does no harm when repeated.
func (c *call) propose(ctx context.Context, command state.Command) (state.Result, error) {
	if !c.server.changes.TryRLock() {
		return state.Result{}, model.Errorf(model.Unavailable, "this agent is joining another cluster")
	}
	defer c.server.changes.RUnlock()
	if c.standing != nil {
		if err := c.standing(c.Leadership.View()); err != nil {
			return state.Result{}, err
		}
	}
	result, err := c.Leadership.Propose(ctx, command)
	if err != nil {
		return result, err
	}
	return result, result.Err()
}

func (s *Server) leadership() *node.Leadership {
	if s.Node == nil {
		return nil
	}
	return s.Node.Leadership()
}

// lead answers a request as the leader.
func (s *Server) lead(ctx context.Context, leadership *node.Leadership, r request) wire.Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(leadership.Context(), cancel)()

	c := &call{Leadership: leadership, server: s, id: requestID(r.Message)}
	if err := s.enrollFounder(ctx, c); err != nil {
		return turnAway(r.Message, err)
	}
	if err := s.identify(c, r); err != nil {
		return turnAway(r.Message, err)
	}
	c.standing = r.checkStanding
	if c.is(anyone) && !r.route.is(unmetered) {
		leave, err := s.turnstile.enter(ctx, &c.Caller, laneOf(r.route), time.Now())
		if err != nil {
			return turnAway(r.Message, err)
		}
		defer leave()
	}
	reply, err := s.lockout.handle(ctx, c, r)
	if err != nil && model.KindOf(err) == "" {
		if ctx.Err() != nil || errors.Is(err, context.Canceled) {
			err = model.Errorf(model.Unavailable, "%s stopped leading", s.Identity.Name)
		} else {
			s.Log.Error("a call failed", "route", r.Path, "error", err)
		}
	}
	if stall, refused := errors.AsType[node.StallError](err); refused && c.changes <= 1 {
		return refuseInStall(r, stall)
	}
	return respond(r.Message, reply, err)
}

// stallAdvice is the Retry-After of a lasting stall, in seconds. It is beyond a command's usual timeout.
const stallAdvice = "60"

// refuseInStall has a command fail promptly, unless it is a running job's, which may yet outlast the stall.
func refuseInStall(r request, stall node.StallError) wire.Answer {
	answer := turnAway(r.Message, stall)
	if stall.Lasting && r.Path != api.StepStart.Path && r.Path != api.StepKill.Path {
		answer.Header.Set(wire.HeaderRetryAfter, stallAdvice)
	}
	return answer
}

// enrollFounder makes the first node a member before anything else happens,
// since nobody admitted it.
func (s *Server) enrollFounder(ctx context.Context, c *call) error {
	if hasNodes(c.Leadership.View()) {
		return nil
	}
	self := s.Identity
	_, err := c.propose(ctx, &state.Enroll{Node: model.Node{Name: self.Name, ID: self.ID, Role: self.Role, Addr: s.Addr, Format: fsm.Format}})
	return err
}

func hasNodes(view *state.State) bool {
	for range view.Nodes() {
		return true
	}
	return false
}
