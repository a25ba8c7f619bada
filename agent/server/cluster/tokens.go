package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/pem"
	"net/netip"
	"slices"
	"time"

	"xce/agent/api"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

const (
	nodeTokenLife   = 24 * time.Hour
	clientTokenLife = 30 * 24 * time.Hour
)

// CreateToken issues a token for a node or a client.
func (s *Manager) CreateToken(ctx context.Context, c *rpc.Call, request api.TokenRequest) (api.Token, error) {
	if request.TTL < 0 || request.TTL > api.SecondsOf(validate.MaxDuration) {
		return api.Token{}, validate.Errorf("a token's ttl must be above 0, and at most 100 years")
	}
	var err error
	life := nodeTokenLife
	switch {
	case request.Role == model.RoleClient:
		life, request.User = clientTokenLife, cmp.Or(request.User, c.Name)
		err = s.checkClientTokenUser(c, request.User)
	case request.Role != model.RoleWorker && request.Role != model.RoleController:
		err = validate.Errorf("%.40q is not a role; give worker, controller or client", request.Role)
	case request.User != "":
		err = validate.Errorf("only a client's token names a user")
	default:
		err = c.NeedAdmin("make a token for nodes")
	}
	if err != nil {
		return api.Token{}, err
	}
	if request.TTL != 0 {
		life = request.TTL.Duration()
	}

	// The token's id is derived from the request id, so that a retry gets the same token.
	digest := sha256.Sum256(binary.BigEndian.AppendUint32(c.ID[:], c.UID))
	id := pki.TokenID(digest[:])
	if _, err := c.Change(ctx, &state.IssueToken{ID: id.String(), Role: request.Role, User: request.User, Life: life}); err != nil {
		return api.Token{}, err
	}
	stored := c.Leadership.View().Token(id.String())
	if stored == nil || stored.Role != request.Role || stored.User != request.User {
		return api.Token{}, model.Errorf(model.Conflict, "that request id has been used before, and its token is gone or is another; send a new one")
	}
	token := api.Token{ID: stored.ID, Role: stored.Role, Expires: stored.Expires.Wall()}
	token.Token = s.Identity.Authority.Sign(pki.Token{ID: id, Role: stored.Role, User: stored.User, Expires: token.Expires})
	if !slices.ContainsFunc(c.Leadership.Voters(), isRoutable) {
		token.Warnings = []string{"the controller is at " + s.Addr +
			", so the token works only on this host; for other hosts, restart the agent with --bind HOST:PORT"}
	}
	return token, nil
}

// checkClientTokenUser checks that the caller may make a client token for a user. Only an admin may name another user.
func (s *Manager) checkClientTokenUser(c *rpc.Call, name string) error {
	if name != c.Name {
		if err := c.NeedAdmin("make a token for another user"); err != nil {
			return err
		}
	}
	user, err := s.Auth.Users.ByName(name)
	if err == nil && !c.Admin && user.UID != c.UID {
		return auth.Forbidden("%s has another uid on the controller %s; ask an admin", name, s.Identity.Name)
	}
	return err
}

func isRoutable(voter node.Voter) bool {
	addr, err := netip.ParseAddrPort(voter.Addr)
	return err != nil || !addr.Addr().IsLoopback()
}

// ListTokens lists the valid tokens that the caller may see.
func ListTokens(c *rpc.Call, view *state.State, request api.TokenListRequest) ([]api.TokenInfo, error) {
	if request.User != "" && request.User != c.Name {
		if err := c.NeedAdmin("list another user's tokens"); err != nil {
			return nil, err
		}
	}
	list, now := []api.TokenInfo{}, c.Leadership.Now()
	for token := range view.Tokens() {
		if token.Expires > now && token.ManageableBy(&c.Caller) && (request.User == "" || request.User == token.User) {
			list = append(list, api.TokenInfo{
				ID: token.ID, Role: token.Role, User: token.User, CreatedBy: token.By, Created: token.Created.Wall(), Expires: token.Expires.Wall(),
			})
		}
	}
	slices.SortStableFunc(list, func(a, b api.TokenInfo) int { return a.Created.Compare(b.Created) })
	return list, nil
}

// RevokeTokens revokes one token, or all the tokens and sessions of a user.
func (s *Manager) RevokeTokens(ctx context.Context, c *rpc.Call, request api.RevokeRequest) (api.RevokeReply, error) {
	if (request.ID == "") == (request.User == "") {
		return api.RevokeReply{}, validate.Errorf("give either a token's id or a user")
	}
	if err := cmp.Or(validate.Text("the id", request.ID, validate.MaxWord), validate.Text("the user", request.User, validate.MaxWord)); err != nil {
		return api.RevokeReply{}, err
	}
	result, err := c.Change(ctx, &state.RevokeTokens{ID: request.ID, User: request.User})
	if err == nil && result.Count == 0 {
		// Look the user up last, since a deleted user's tokens must still be revoked.
		if _, lookupErr := s.Auth.Users.ByName(request.User); model.KindOf(lookupErr) == model.NotFound {
			err = model.Errorf(model.NotFound, "%v, and has no tokens; see xce token list", lookupErr)
		}
	}
	return api.RevokeReply{Tokens: int(result.Count)}, err
}

// ShowCaller returns the caller as the leader has identified them.
func ShowCaller(_ context.Context, c *rpc.Call, _ api.None) (api.User, error) {
	return api.User{Name: c.Name, UID: c.UID, Admin: c.Admin, Confined: c.Is(auth.WorkerRoots)}, nil
}

// ShowAuthority returns the certificate of the cluster's authority.
func (s *Manager) ShowAuthority(context.Context, api.None) (api.Authority, error) {
	return api.Authority{PEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Identity.CA()}))}, nil
}
