package rpc

import (
	"context"

	"xce/agent/api"
	"xce/fsm/state"
)

// Reading turns a function of the state into a handler, which makes a linearizable read.
func Reading[Request, Reply any](answer func(*Call, *state.State, Request) (Reply, error)) Handler[Request, Reply] {
	return func(ctx context.Context, c *Call, request Request) (reply Reply, err error) {
		view, err := c.Read(ctx)
		if err != nil {
			return reply, err
		}
		return answer(c, view, request)
	}
}

// Listing is Reading for a route that takes no fields.
func Listing[Reply any](list func(*state.State) Reply) Handler[api.None, Reply] {
	return Reading(func(_ *Call, view *state.State, _ api.None) (Reply, error) { return list(view), nil })
}

// Showing is Reading for a route that takes a name.
func Showing[Reply any](show func(*state.State, string) (Reply, error)) Handler[api.NameRequest, Reply] {
	return Reading(func(_ *Call, view *state.State, request api.NameRequest) (Reply, error) {
		return show(view, request.Name)
	})
}

// WithoutCall turns a function that does not need the Call into a handler.
func WithoutCall[Request, Reply any](answer func(context.Context, Request) (Reply, error)) Handler[Request, Reply] {
	return func(ctx context.Context, _ *Call, request Request) (Reply, error) { return answer(ctx, request) }
}
