package jobs

import (
	"cmp"
	"context"

	"xce/agent/api"
	"xce/agent/server/rpc"
	"xce/fsm/state"
)

// chooseSize settles a request's Sizing. It judges all candidates against one view, and reads none if there is no choice.
func chooseSize(ctx context.Context, c *rpc.Call, r *api.SubmitRequest) error {
	var view *state.State
	var failed error
	err := r.ChooseSize(func(trial api.SubmitRequest) (api.SubmitReply, error) {
		if view == nil && failed == nil {
			view, failed = c.Read(ctx)
		}
		command, err := submitOf(c, &trial)
		if failed = cmp.Or(failed, ctx.Err()); failed != nil || err != nil {
			return api.SubmitReply{}, cmp.Or(failed, err)
		}
		return checkSubmit(view, c, command, &trial)
	})
	return cmp.Or(failed, err)
}
