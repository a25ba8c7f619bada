package dashboard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/server/auth"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

// The node that serves the dashboard stores, for each session, the credentials that xce ui was called with. Each request of the session
// reaches the leader with those credentials and is authorized again, so a session has the same rights as the command line.

const (
	linkLife    = 5 * time.Minute
	maxLinkLife = time.Hour
)

// FindLink asks the caller's own node for a sign-in link, and then the controllers. It asks no other worker: the node that makes the link
// stores the caller's credentials, which that worker's root could then use.
func (s *Backend) FindLink(ctx context.Context, c *rpc.Call, request api.LinkRequest) (api.SignInLink, error) {
	if request.TTL < 0 || request.TTL > api.SecondsOf(maxLinkLife) {
		return api.SignInLink{}, validate.Errorf("a link's ttl must be above 0, and at most an hour")
	}
	invitation := signInRequestFor(c, cmp.Or(request.TTL, api.SecondsOf(linkLife)))
	var candidates []string
	if c.Node != "" {
		candidates = append(candidates, c.Node)
	}
	for _, voter := range c.Leadership.Voters() {
		if voter.Alive && !slices.Contains(candidates, voter.Name) {
			candidates = append(candidates, voter.Name)
		}
	}

	failure := model.Errorf(model.NotFound, "neither this host nor a running controller serves the dashboard; start an agent with --http HOST:PORT")
	for _, name := range candidates {
		callCtx, cancel := context.WithTimeout(ctx, rpc.HostTimeout)
		link, err := rpc.CallNode(callCtx, s.Server, name, internode.HostSignInLink, invitation)
		cancel()
		if err == nil {
			return link, nil
		}
		if model.KindOf(err) != model.NotFound {
			failure = err
		}
	}
	return api.SignInLink{}, failure
}

func signInRequestFor(c *rpc.Call, ttl api.Seconds) internode.SignInRequest {
	if c.Bearer != nil {
		return internode.SignInRequest{User: c.Name, Token: c.Bearer.Text(), TTL: ttl}
	}
	return internode.SignInRequest{User: c.Name, TTL: ttl, Identity: &internode.ForwardedIdentity{
		Name: c.Name, UID: c.UID, GID: c.GID, Groups: c.GIDs, GroupNames: c.Groups, Owner: c.Is(auth.AgentOwners),
		Session: &internode.Session{Via: c.Peer, Began: c.Leadership.Now().Wall()},
	}}
}

// MakeLink is a node's side of FindLink.
func (s *Backend) MakeLink(_ context.Context, invitation internode.SignInRequest) (api.SignInLink, error) {
	linker := s.linker.Load()
	if linker == nil {
		return api.SignInLink{}, model.Errorf(model.NotFound, "%s serves no dashboard", s.Identity.Name)
	}
	now := time.Now()
	secret, err := s.sessions.addLink(invitation, now)
	if err != nil {
		return api.SignInLink{}, err
	}
	link := api.SignInLink{User: invitation.User, Node: s.Identity.Name, Expires: now.Add(invitation.TTL.Duration()).UTC().Truncate(time.Millisecond)}
	link.URL, link.Notes = (*linker)(secret)
	s.Log.Info("made a sign-in link", "user", invitation.User)
	return link, nil
}
