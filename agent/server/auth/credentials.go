package auth

import (
	"net/http"
	"strings"
	"time"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/fsm/model"
	"xce/fsm/state"
)

// Credentials are what a request has proved about its sender.
type Credentials struct {
	Peer      pki.Peer                     // the node that sends it, which may be this one
	Forwarded *internode.ForwardedIdentity // the user whom that node has authenticated, at its socket or dashboard
	Token     *pki.Token                   // genuine, but perhaps expired
}

// Check refuses a request whose node has been removed, or whose token
// or session has been revoked.
func (r Credentials) Check(view *state.State) error {
	switch err := CheckMember(view, r.Peer); {
	case err != nil:
		return err
	case r.Token != nil:
		return r.checkToken(view)
	case r.Forwarded != nil && r.Forwarded.Session != nil:
		return r.checkSession(view)
	}
	return nil
}

// checkToken refuses a genuine token that is no longer good. A token's id is derived
// from a request id, so a revoked token's id may be listed again, for another token.
func (r Credentials) checkToken(view *state.State) error {
	listed := view.Token(r.Token.ID.String())
	if listed == nil || listed.Role != r.Token.Role || listed.User != r.Token.User || !listed.Expires.Wall().Equal(r.Token.Expires) {
		return model.Errorf(model.Unauthenticated, "the token %s has been revoked; make another with `xce token create --role %s`", r.Token.ID, r.Token.Role)
	}
	return nil
}

func (r Credentials) checkSession(view *state.State) error {
	if model.TimeOf(r.Forwarded.Session.Began) <= view.SignedOut(r.Forwarded.Name) {
		return model.Errorf(model.Unauthenticated, "the sessions of %s have been revoked; run `xce ui` again", r.Forwarded.Name)
	}
	via := r.forwardedBy()
	err := CheckMember(view, via)
	if model.KindOf(err) == model.Removed {
		return model.Errorf(model.Unauthenticated, "you signed in through %s, which has left the cluster; run `xce ui` again", via.Name)
	}
	return err
}

// CheckMember refuses a node that the view does not hold. Only a view that
// reaches past the node's admission can say that it was removed.
func CheckMember(view *state.State, peer pki.Peer) error {
	if member := view.Node(peer.Name); member != nil && member.ID == peer.ID && member.Role == peer.Role {
		return nil
	}
	if view.Index < peer.Since || !HasNodes(view) {
		return model.Errorf(model.Unavailable, "the controller has not heard of %s yet", peer.Name)
	}
	return Removed(peer.Name)
}

// Removed returns the error that a removed node gets, and gives to its users.
func Removed(name string) error {
	return model.Errorf(model.Removed,
		"the node %s has been removed from its cluster; run `xce join` there with a token, or `xce cluster leave` to make it a cluster of one", name)
}

// checkCertificate runs at each call, since a connection can outlast a member's
// certificate. An expired certificate is good only for its own renewal, and only
// if the node has not been given a newer one: so a host that
// was off comes back by itself, and an old copy of its keys does not.
func checkCertificate(view *state.State, peer pki.Peer, open Kinds, now model.Time) error {
	if peer.Expires == 0 || now < peer.Expires {
		return nil
	}
	expired := peer.Expires.Wall().Format(time.RFC3339)
	switch {
	case peer.Expires < view.Node(peer.Name).Expires:
		return model.Errorf(model.Unauthenticated,
			"this certificate of %s expired at %s and was replaced, so this is an old copy of its data directory; use the latest, or join again after `xce cluster remove %[1]s`",
			peer.Name, expired)
	case now.Sub(peer.Expires) > pki.Grace:
		return model.Errorf(model.Unauthenticated,
			"the certificate of %s expired at %s, which is too long ago to renew; join again after `xce cluster remove %[1]s`", peer.Name, expired)
	case open&ExpiredMembers != 0:
		return nil
	}
	return model.Errorf(model.Unavailable, "the certificate of %s expired at %s, and has not been renewed yet", peer.Name, expired)
}

// HasNodes is false until the founder of a cluster has been enrolled.
func HasNodes(view *state.State) bool {
	for range view.Nodes() {
		return true
	}
	return false
}

// BearerOf returns a request's token. HTTP lets the scheme's name have any case.
func BearerOf(in *http.Request) (token string, given bool) {
	scheme, token, _ := strings.Cut(in.Header.Get("Authorization"), " ")
	return token, strings.EqualFold(scheme, "Bearer")
}

// ReadToken verifies a token if this node can. A worker leaves that to the leader.
func (a *Authenticator) ReadToken(text string) (*pki.Token, error) {
	if a.Identity.Authority != nil {
		token, err := a.Identity.Authority.Verify(text)
		return &token, err
	}
	token, err := pki.ParseToken(text)
	if err == nil && token.Pin != a.Identity.Pin {
		err = model.Errorf(model.Unauthenticated, "the token is for another cluster; make one here with `xce token create --role client`")
	}
	return &token, err
}
