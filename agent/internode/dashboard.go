package internode

import (
	"time"

	"xce/agent/api"
	"xce/agent/pki"
)

// Routes between nodes that serve their dashboards.
var (
	HostLink = api.Endpoint[Invitation, api.SignInLink]{Path: "/node/v1/link", Effect: api.Reads}
	NodePing = api.Endpoint[api.None, api.None]{Path: "/node/v1/ping", Effect: api.Reads}
)

// Invitation asks a node for a dashboard sign-in link. The user is given by Identity, or else by Token.
type Invitation struct {
	User     string
	Identity *ForwardedIdentity `cbor:"Voucher"`
	Token    string
	TTL      api.Seconds
}

// Session marks a forwarded identity that a dashboard has stored since its user ran xce ui.
type Session struct {
	Via   pki.Peer // the node on which they ran it
	Began time.Time
}
