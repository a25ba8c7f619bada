// Package dashboard keeps what the web pages need on the server: sign-in links, sessions and the history of load.
package dashboard

import (
	"net/http"
	"sync/atomic"
	"time"

	"xce/agent/server/auth"
	"xce/agent/server/codec"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
)

// Backend is one node's part of the dashboard.
type Backend struct {
	*rpc.Server
	linker   atomic.Pointer[Linker] // nil unless this node serves the dashboard
	sessions sessions
	history  history
}

// Linker returns the sign-in URL for a secret, with advice on how to reach it.
type Linker func(secret string) (url string, notes []string)

// OfferDashboard lets xce ui give out links to this node.
func (s *Backend) OfferDashboard(linker Linker) { s.linker.Store(&linker) }

// SignIn exchanges a link's secret for a new session's secret. Each link works once.
func (s *Backend) SignIn(link string) (session string, ok bool) {
	return s.sessions.redeemLink(link, time.Now())
}

// SignedIn reports whether a session is open. The leader may still refuse its user.
func (s *Backend) SignedIn(session string) bool {
	return s.sessions.find(session, time.Now()) != nil
}

// SignOut ends a session.
func (s *Backend) SignOut(session string) { s.sessions.end(session) }

// ServeAPI answers a request that came to the dashboard's port, for the user of
// its bearer token or else of a session.
func (s *Backend) ServeAPI(w http.ResponseWriter, in *http.Request, session string) {
	codec.Handler(func(in *http.Request) wire.Answer {
		answer := s.Receive(in, rpc.Ingress{Authenticate: func(in *http.Request, r *rpc.Request) error { return s.authenticate(in, r, session) }})
		if answer.Status == http.StatusUnauthorized {
			s.SignOut(session)
		}
		return answer
	}).ServeHTTP(w, in)
}

func (s *Backend) authenticate(in *http.Request, r *rpc.Request, session string) (err error) {
	bearer, given := auth.BearerOf(in)
	if !given {
		switch signedIn := s.sessions.find(session, time.Now()); {
		case signedIn == nil:
			return model.Errorf(model.Unauthenticated,
				"you are not signed in; open the link from `xce ui`, or send Authorization: Bearer with a token from `xce token create --role client`")
		case r.Route.Allowed&auth.Browsers == 0:
			return auth.Forbidden("a dashboard's session does not open %.80q; use the command line, or a client's token", r.Path)
		default:
			r.Forwarded, bearer = signedIn.Identity, signedIn.Token
		}
	}
	if r.Forwarded == nil {
		r.Token, err = s.Auth.ReadToken(bearer)
	}
	return err
}
