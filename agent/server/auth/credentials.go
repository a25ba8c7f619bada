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
	Token     *pki.Token                   // its signature is valid, but it may have expired or been revoked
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

// checkToken refuses a token that has been revoked. It compares more than the id: ids are derived from request ids, so a new token can have
// the id of a revoked one.
func (r Credentials) checkToken(view *state.State) error {
	stored := view.Token(r.Token.ID.String())
	if stored == nil || stored.Role != r.Token.Role || stored.User != r.Token.User || !stored.Expires.Wall().Equal(r.Token.Expires) {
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

// CheckMember refuses a node that is not in the view. The error is Removed only if the view is later than the node's
// admission, and otherwise Unavailable.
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

// checkCertificate refuses an expired certificate. It runs at each call, since a connection can outlast its certificate. An expired
// certificate may still be used for its own renewal, unless the node has been given a newer one. So a host that was switched off recovers
// by itself, but an old copy of its data directory cannot rejoin.
func checkCertificate(view *state.State, peer pki.Peer, allowed Kinds, now model.Time) error {
	if peer.Expires == 0 || now < peer.Expires {
		return nil
	}
	expired := peer.Expires.Wall().Format(time.RFC3339)
	switch {
	case peer.Expires < view.Node(peer.Name).Expires:
		return model.Errorf(model.Unauthenticated,
			"this certificate of %s expired at %s and was replaced, so this is an old copy of its data directory; use the latest, or join again after `xce cluster remove %[1]s`",
			peer.Name, expired)
	case now.Sub(peer.Expires) > pki.RenewalGrace:
		return model.Errorf(model.Unauthenticated,
			"the certificate of %s expired at %s, which is too long ago to renew; join again after `xce cluster remove %[1]s`", peer.Name, expired)
	case allowed&ExpiredMembers != 0:
		return nil
	}
	return model.Errorf(model.Unavailable, "the certificate of %s expired at %s, and has not been renewed yet", peer.Name, expired)
}

// HasNodes is false until a new cluster's first node has been enrolled.
func HasNodes(view *state.State) bool {
	for range view.Nodes() {
		return true
	}
	return false
}

// BearerOf returns a request's bearer token. The scheme's name is case-insensitive.
func BearerOf(in *http.Request) (token string, given bool) {
	scheme, token, _ := strings.Cut(in.Header.Get("Authorization"), " ")
	return token, strings.EqualFold(scheme, "Bearer")
}

// ReadToken parses a token, and on a controller verifies its signature. A worker leaves that to the leader.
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
