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

// HostTimeout is how long a host has to answer, beyond the time that it may hold a call.
const HostTimeout = 3 * time.Second

// CallLeader makes one try of a call in this node's own name.
func CallLeader[Body, Reply any](ctx context.Context, s *Server, endpoint api.Endpoint[Body, Reply], body Body) (reply Reply, err error) {
	message, err := wire.Encode(endpoint.Path, body)
	if err != nil {
		return reply, err
	}
	return wire.Decode[Reply](s.ToLeader(ctx, Request{Message: message, Route: s.Routes[endpoint.Path]}))
}

// ToLeader has the leader answer a request that this node has authenticated, or makes itself.
func (s *Server) ToLeader(ctx context.Context, r Request) wire.Answer {
	r.Peer = s.Identity.Peer
	if leadership := s.Leadership(); leadership != nil {
		return s.Lead(ctx, leadership, r)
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

// CallNode makes one try of a route that is open to
// controllers. A node that cannot be reached is Unavailable.
func CallNode[Body, Reply any](ctx context.Context, s *Server, name string, endpoint api.Endpoint[Body, Reply], body Body) (reply Reply, err error) {
	member := s.Node.FSM().View().Node(name)
	if member == nil {
		return reply, model.Errorf(model.NotFound, "the host %s is no longer in the cluster", name)
	}
	return CallMember(ctx, s, member, endpoint, body)
}

// CallMember is CallNode for a member that has been looked up already.
func CallMember[Body, Reply any](ctx context.Context, s *Server, member *model.Node, endpoint api.Endpoint[Body, Reply], body Body) (reply Reply, err error) {
	message, err := wire.Encode(endpoint.Path, body)
	if err != nil {
		return reply, err
	}
	if member.ID == s.Identity.ID {
		return wire.Decode[Reply](s.handleLocally(ctx, s.Routes[endpoint.Path], message))
	}
	answer, _, err := s.Forwarder.Pool.To(member.Addr, pki.Want{Name: member.Name, ID: member.ID}).Send(ctx, message)
	if err != nil {
		return reply, model.Errorf(model.Unavailable, "the host %s cannot be reached at %s: %s", member.Name, member.Addr, wire.Cause(err))
	}
	return wire.Decode[Reply](answer)
}

func (s *Server) handleLocally(ctx context.Context, route Route, message wire.Message) wire.Answer {
	reply, err := route.Handle(ctx, nil, message)
	if err != nil && ctx.Err() != nil {
		err = model.Errorf(model.Unavailable, "the call to %s was cut short", s.Identity.Name)
	}
	return codec.Respond(message, reply, err)
}
