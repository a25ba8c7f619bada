package rpc

import (
	"context"
	"encoding/base64"
	"time"

	"xce/agent/api"
	"xce/agent/pki"
	"xce/agent/server/codec"
	"xce/agent/wire"
	"xce/fsm/model"
)

// HostTimeout is how long a host has to answer, in addition to any time for which it holds a long poll.
const HostTimeout = 3 * time.Second

// Exchange encodes a request, passes it to send, and decodes the answer.
func Exchange[Body, Reply any](endpoint api.Endpoint[Body, Reply], body Body, send func(wire.Message) (wire.Answer, error)) (reply Reply, err error) {
	message, err := wire.Encode(endpoint.Path, body)
	if err != nil {
		return reply, err
	}
	answer, err := send(message)
	if err != nil {
		return reply, err
	}
	return wire.Decode[Reply](answer)
}

// CallLeader calls the leader in this node's own name, without retrying.
func CallLeader[Body, Reply any](ctx context.Context, s *Server, endpoint api.Endpoint[Body, Reply], body Body) (Reply, error) {
	return Exchange(endpoint, body, func(message wire.Message) (wire.Answer, error) {
		return s.ToLeader(ctx, Request{Message: message, Route: s.Routes[endpoint.Path]}), nil
	})
}

// ToLeader sends the leader a request that this node has authenticated, or that it makes itself.
func (s *Server) ToLeader(ctx context.Context, r Request) wire.Answer {
	r.Peer = s.Identity.Peer
	if leadership := s.Leadership(); leadership != nil {
		return s.HandleAsLeader(ctx, leadership, r)
	}
	if r.Token != nil {
		r.Header.Set("Authorization", "Bearer "+r.Token.Text())
	}
	if r.Forwarded != nil {
		encoded, err := model.Encoding().Marshal(r.Forwarded)
		if err != nil {
			return codec.Reject(r.Message, err)
		}
		r.Header.Set(wire.HeaderForwardedUser, base64.StdEncoding.EncodeToString(encoded))
	}
	return s.Forwarder.Send(ctx, r.Message, r.NoSearch)
}

// CallNode calls an auth.Controllers route on the named node, without retrying. If the node cannot be reached, the
// error is Unavailable.
func CallNode[Body, Reply any](ctx context.Context, s *Server, name string, endpoint api.Endpoint[Body, Reply], body Body) (reply Reply, err error) {
	member := s.Node.FSM().View().Node(name)
	if member == nil {
		return reply, model.Errorf(model.NotFound, "the host %s is no longer in the cluster", name)
	}
	return CallMember(ctx, s, member, endpoint, body)
}

// CallMember is CallNode for a member that has been looked up already.
func CallMember[Body, Reply any](ctx context.Context, s *Server, member *model.Node, endpoint api.Endpoint[Body, Reply], body Body) (Reply, error) {
	return Exchange(endpoint, body, func(message wire.Message) (wire.Answer, error) {
		if member.ID == s.Identity.ID {
			return s.handleLocally(ctx, s.Routes[endpoint.Path], message), nil
		}
		answer, _, err := s.Forwarder.Pool.To(member.Addr, pki.Want{Name: member.Name, ID: member.ID}).Send(ctx, message)
		if err != nil {
			err = model.Errorf(model.Unavailable, "the host %s cannot be reached at %s: %s", member.Name, member.Addr, wire.Cause(err))
		}
		return answer, err
	})
}

func (s *Server) handleLocally(ctx context.Context, route Route, message wire.Message) wire.Answer {
	reply, err := route.Handle(ctx, nil, message)
	if err != nil && ctx.Err() != nil {
		err = model.Errorf(model.Unavailable, "the call to %s was cut short", s.Identity.Name)
	}
	return codec.Respond(message, reply, err)
}
