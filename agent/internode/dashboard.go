package internode

import (
	"time"

	"xce/agent/api"
	"xce/agent/pki"
)

// Routes for a node's HTTP port: the leader asks a node for a sign-in link, and a node's /healthz pings the leader.
var (
	HostSignInLink = api.Endpoint[SignInRequest, api.SignInLink]{Path: "/node/v1/link", Effect: api.Reads}
	NodePing       = api.Endpoint[api.None, api.None]{Path: "/node/v1/ping", Effect: api.Reads}
)

// SignInRequest asks a node for a dashboard sign-in link. The user is given by Identity, or else by Token.
type SignInRequest struct {
	User     string
	Identity *ForwardedIdentity `cbor:"Voucher"`
	Token    string
	TTL      api.Seconds
}

// Session marks a ForwardedIdentity as a dashboard session's: it was stored when its user ran xce ui, and not read from a socket now.
type Session struct {
	Via   pki.Peer // the node on which the user ran xce ui
	Began time.Time
}
