package rpc

import (
	"cmp"
	"fmt"
	"net/http"

	"xce/agent/api"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/codec"
	"xce/agent/server/validate"
	"xce/agent/wire"
	"xce/fsm/model"
)

// Request is a message with its route and its sender's credentials.
type Request struct {
	wire.Message
	auth.Credentials
	Route Route

	NoSearch bool // try only the last known leader, and not every controller
}

// Ingress is how a listener admits requests.
type Ingress struct {
	// Authenticate fills in a request's credentials, or else refuses it.
	Authenticate func(*http.Request, *Request) error
	// NodeRoutes says that the listener serves the routes for nodes. Only the TLS port does.
	NodeRoutes bool
}

// Receive answers a request. It reads the body only once the sender is authenticated.
func (s *Server) Receive(in *http.Request, ingress Ingress) wire.Answer {
	message, malformed := codec.Envelope(in)
	route, known := s.Routes[message.Path]
	r := Request{Message: message, Route: route}
	switch err := cmp.Or(ingress.Authenticate(in, &r), malformed); {
	case err != nil:
		return codec.Reject(message, err)
	case !known || !ingress.NodeRoutes && route.Allowed&(auth.Anyone|auth.AgentOwners) == 0:
		return codec.Reject(message, unknownRoute(message.Path))
	case route.Allowed == auth.Controllers && r.Peer.Role != model.RoleController:
		return codec.Reject(message, auth.Forbidden("only a controller may call %s", message.Path))
	}
	body, release, err := s.bodies.Read(in, s.senderOf(r))
	defer release()
	if r.Body = body; err != nil {
		return codec.Reject(message, err)
	}

	switch leadership := s.Leadership(); {
	case route.Allowed == auth.Controllers:
		return s.handleLocally(in.Context(), route, r.Message)
	case r.Peer.Name == "":
		return s.ToLeader(in.Context(), r)
	case leadership != nil:
		return s.HandleAsLeader(in.Context(), leadership, r)
	}
	return s.misdirected(message)
}

// senderOf names the sender whose limit a request's body counts against.
func (s *Server) senderOf(r Request) string {
	switch {
	case r.Token != nil && s.Identity.Authority == nil: // a worker cannot verify a token, so it cannot trust the user's name
		return "any token"
	case r.Token != nil:
		return "token of " + r.Token.User
	case r.Forwarded != nil: // include the node's role, or a worker could use up root's limit
		return fmt.Sprintf("uid %d by %s", r.Forwarded.UID, r.Peer.Role)
	}
	return r.Peer.Name
}

// unknownRoute has the kind Invalid, since a program would take NotFound to mean that its job or queue does not exist.
func unknownRoute(path string) error {
	return codec.WithStatus(validate.Errorf("there is no route %.80q; see %s, and check that the agent is as new as the client", path, api.OpenAPI.Path), http.StatusNotFound)
}

// CheckNotRemoved refuses a peer only if this node knows of its removal. This node's view may lag, and a worker has
// none.
func (s *Server) CheckNotRemoved(peer pki.Peer) error {
	if s.Node == nil {
		return nil
	}
	if err := auth.CheckMember(s.Node.FSM().View(), peer); model.KindOf(err) == model.Removed {
		return err
	}
	return nil
}

// misdirected redirects a node to the leader. Its call cannot be forwarded, since the leader must see its certificate.
func (s *Server) misdirected(message wire.Message) wire.Answer {
	answer := codec.Reject(message, model.Errorf(model.Unavailable, "%s is not the leader", s.Identity.Name))
	answer.Status = http.StatusMisdirectedRequest
	answer.Header.Set(wire.HeaderLeader, s.Forwarder.RaftLeader())
	return answer
}
