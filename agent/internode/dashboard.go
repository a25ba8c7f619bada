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

// Invitation asks a node for a link that signs in the user of a forwarded identity, or else of a token.
type Invitation struct {
	User     string
	Identity *ForwardedIdentity `cbor:"Voucher"`
	Token    string
	TTL      api.Seconds
}

// Session marks a forwarded identity that a dashboard has kept since its user ran xce ui.
type Session struct {
	Via   pki.Peer // the node at whose socket they did
	Began time.Time
}
