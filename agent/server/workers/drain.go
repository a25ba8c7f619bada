package workers

import (
	"cmp"
	"context"

	"xce/agent/api"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/state"
)

// Drain keeps new jobs off a worker.
func Drain(ctx context.Context, c *rpc.Call, request api.DrainRequest) (api.None, error) {
	return drain(ctx, c, "drain another worker", &state.Drain{Worker: request.Name, Reason: request.Reason})
}

// Resume undoes Drain.
func Resume(ctx context.Context, c *rpc.Call, request api.NameRequest) (api.None, error) {
	return drain(ctx, c, "resume another worker", &state.Drain{Worker: request.Name, Resume: true})
}

// drain proposes a drain or a resume. A caller who is not an admin may name only the worker whose socket they call through.
func drain(ctx context.Context, c *rpc.Call, action string, command *state.Drain) (api.None, error) {
	if err := c.NeedAdmin(action); err != nil && c.Node != command.Worker {
		return api.None{}, err
	}
	if err := cmp.Or(validate.Text("the worker's name", command.Worker, validate.MaxWord), validate.Text("the reason", command.Reason, validate.MaxLine)); err != nil {
		return api.None{}, err
	}
	_, err := c.Change(ctx, command)
	return api.None{}, err
}
