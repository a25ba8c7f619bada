package rpc

import (
	"context"
	"encoding/binary"

	"xce/agent/server/auth"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

// Call is a request at the leader, with its caller.
type Call struct {
	auth.Principal
	ID         wire.RequestID
	Server     *Server
	Leadership *node.Leadership
	// Reauthorize runs before each proposal, since the caller's credentials may have been revoked while the call was
	// queued.
	Reauthorize func(*state.State) error

	proposals byte // how many commands Change and Control have proposed; each gets its own variant of ID
}

// Read returns a view that holds every change acknowledged before the call.
func (c *Call) Read(ctx context.Context) (*state.State, error) { return c.Leadership.Read(ctx) }

// Change proposes a command in the caller's name. The command acts once, however often the request is retried. A
// handler that calls Change several times must always do so in the same order.
func (c *Call) Change(ctx context.Context, command state.Command) (state.Result, error) {
	id := c.ID
	id[0] += c.proposals
	c.proposals++
	return c.Propose(ctx, &state.Once{ID: id, By: c.Caller, Command: command})
}

// Propose proposes a command that is safe to apply more than once.
func (c *Call) Propose(ctx context.Context, command state.Command) (state.Result, error) {
	if !c.Server.freeze.TryRLock() {
		return state.Result{}, model.Errorf(model.Unavailable, "this agent is joining another cluster")
	}
	defer c.Server.freeze.RUnlock()
	if c.Reauthorize != nil {
		if err := c.Reauthorize(c.Leadership.View()); err != nil {
			return state.Result{}, err
		}
	}
	result, err := c.Leadership.Propose(ctx, command)
	if err != nil {
		return result, err
	}
	return result, result.Err()
}

// Control is Change for a state.Control (kill, hold and so on), which may be split over several log entries.
func (c *Call) Control(ctx context.Context, command *state.Control) (state.Result, error) {
	if c.Leadership.View().Format() < model.Format2 {
		return c.Change(ctx, command)
	}
	if ctx.Err() != nil {
		return state.Result{}, ctx.Err()
	}
	// Once the first part is proposed, the rest follow even if the caller has gone.
	ctx = c.Leadership.Context()
	var parts uint32
	return command.InParts(func(part *state.Control) (state.Result, error) {
		id := c.ID
		binary.LittleEndian.PutUint32(id[:], binary.LittleEndian.Uint32(id[:])+parts)
		parts++
		c.proposals = byte(min(parts, 2)) // above 1, HandleAsLeader no longer tells the caller that nothing has changed
		return c.Propose(ctx, &state.Once{ID: id, By: c.Caller, Command: part})
	})
}
