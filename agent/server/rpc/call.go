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

	changes byte // how many commands it has proposed under its ID
}

// Read returns a view that holds every change acknowledged before the call.
func (c *Call) Read(ctx context.Context) (*state.State, error) { return c.Leadership.Read(ctx) }

// Change proposes a command in the caller's name. The command acts once, however often the request is retried. A
// handler that calls Change several times must always do so in the same order.
func (c *Call) Change(ctx context.Context, command state.Command) (state.Result, error) {
	id := c.ID
	id[0] += c.changes
	c.changes++
	return c.Propose(ctx, &state.Once{ID: id, By: c.Caller, Command: command})
}

// Propose proposes a command that is safe to apply more than once.
func (c *Call) Propose(ctx context.Context, command state.Command) (state.Result, error) {
	if !c.Server.changes.TryRLock() {
		return state.Result{}, model.Errorf(model.Unavailable, "this agent is joining another cluster")
	}
	defer c.Server.changes.RUnlock()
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

// Control is Change for a control command, which may take several log entries.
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
		c.changes = byte(min(parts, 2)) // above 1, an error no longer means that nothing has changed
		return c.Propose(ctx, &state.Once{ID: id, By: c.Caller, Command: part})
	})
}
