package server

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/node"
)

const (
	nodeTokenLife   = 24 * time.Hour
	clientTokenLife = 30 * 24 * time.Hour
	maxTokenLife    = 100 * 365 * 24 * time.Hour
)

func (s *Server) createToken(ctx context.Context, c *call, request api.TokenRequest) (api.Token, error) {
	if request.TTL < 0 || request.TTL > api.SecondsOf(maxTokenLife) {
		return api.Token{}, model.Errorf(model.Invalid, "a token's ttl must be above 0, and at most 100 years")
	}
	var err error
	life := nodeTokenLife
	switch {
	case request.Role == model.RoleClient:
		life, request.User = clientTokenLife, cmp.Or(request.User, c.Name)
		err = s.checkClient(c, request.User)
	case request.Role != model.RoleWorker && request.Role != model.RoleController:
		err = model.Errorf(model.Invalid, "%.40q is not a role; give worker, controller or client", request.Role)
	case request.User != "":
		err = model.Errorf(model.Invalid, "only a client's token names a user")
	default:
		err = c.needAdmin("make a token for nodes")
	}
	if err == nil {
		_, err = c.read(ctx) // a deposed leader may not know who has lost their rights
	}
	if err != nil {
		return api.Token{}, err
	}

	if request.TTL != 0 {
		life = request.TTL.Duration()
	}
	token := api.Token{Role: request.Role, Expires: c.Leadership.Now().Add(life).Wall().Truncate(time.Millisecond)}
	token.Token = s.Identity.Authority.NewToken(request.Role, request.User, token.Expires)
	if !slices.ContainsFunc(c.Leadership.Voters(), reachableFromAfar) {
		token.Warnings = []string{"the controller is at " + s.Addr +
			", so the token works only on this host; for other hosts, restart the agent with --bind HOST:PORT"}
	}
	s.Log.Info("made a token", "role", token.Role, "user", request.User, "by", c.Name, "expires", token.Expires.Format(time.RFC3339))
	return token, nil
}

// checkClient lets users name themselves, but only at a controller's socket: a
// token that could make its successor would never expire.
func (s *Server) checkClient(c *call, name string) error {
	if name != c.Name {
		if err := c.needAdmin("make a token for another user"); err != nil {
			return err
		}
	}
	if !c.Admin && c.peer.Role != model.RoleController {
		return model.Errorf(model.Forbidden, "a client's token is made on a controller; run this there, or ask an admin")
	}
	user, err := s.users.byName(name)
	if err == nil && !c.Admin && user.UID != c.UID {
		return model.Errorf(model.Forbidden, "%s has another uid on the controller %s; ask an admin", name, s.Identity.Name)
	}
	return err
}

func reachableFromAfar(voter node.Voter) bool {
	addr, err := netip.ParseAddrPort(voter.Addr)
	return err != nil || !addr.Addr().IsLoopback()
}
