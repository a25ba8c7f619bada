package rpc

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/agent/server/auth"
	"xce/agent/server/codec"
	"xce/agent/wire"
)

// Route is a path, with its handler and who may call it.
type Route struct {
	Path    string
	Effect  api.Effect
	Allowed auth.Kinds // who may call it
	Handle  func(ctx context.Context, c *Call, message wire.Message) (reply any, err error)

	Request, Reply reflect.Type

	options []Option
}

// Option changes how a route is treated, from the default for its effect.
type Option uint8

const (
	// PostOnly refuses GET for a route that changes no state, but that a link or a crawler must not call, because it
	// makes a secret or advances a transfer.
	PostOnly Option = iota
	// Slow marks a route that may wait for slots or for other hosts, so that its user's other calls do not queue behind
	// it.
	Slow
	// Unmetered marks a route that carries a running job's streams. It is not rate-limited, since one job may have a
	// call open for each of its tasks.
	Unmetered
)

func (r Route) is(option Option) bool { return slices.Contains(r.options, option) }

// TakesGet reports whether a route answers GET as well as POST.
func (r Route) TakesGet() bool {
	return strings.HasPrefix(r.Path, "/v1/") && r.Effect != api.Changes && !r.is(PostOnly) && codec.FitsQuery(r.Request)
}

// Handler answers one route. At the leader, its ctx ends with the term. If it returns ctx's error, the caller is told
// to retry.
type Handler[Request, Reply any] = func(ctx context.Context, c *Call, request Request) (Reply, error)

// NewRoute serves an endpoint with a handler, for some kinds of caller.
func NewRoute[Request, Reply any](endpoint api.Endpoint[Request, Reply], allowed auth.Kinds, handle Handler[Request, Reply], options ...Option) Route {
	r := Route{Path: endpoint.Path, Effect: endpoint.Effect, Allowed: allowed, Request: reflect.TypeFor[Request](), Reply: reflect.TypeFor[Reply](), options: options}
	r.Handle = func(ctx context.Context, c *Call, message wire.Message) (_ any, err error) {
		var request Request
		if codec.IsQuery(message) && r.TakesGet() {
			err = codec.DecodeQuery(string(message.Body), &request)
		} else {
			err = codec.Decode(message, &request)
		}
		if err != nil {
			return nil, err
		}
		return handle(ctx, c, request)
	}
	return r
}

// rateLimitClassOf returns the effect under which a route's calls are rate-limited. Calls with the effect Waits do not queue.
func rateLimitClassOf(r Route) api.Effect {
	if r.is(Slow) {
		return api.Waits
	}
	return r.Effect
}
