// Package internode holds the routes under /node, which nodes call on one another.
// They are not offered to programs.
package internode

import (
	"time"

	"xce/agent/api"
	"xce/agent/pki"
)

// Routes by which nodes join the cluster, stay in it and leave it.
var (
	NodeAdmit    = api.Endpoint[AdmitRequest, Admission]{Path: "/node/v1/admit", Effect: api.Reads} // a repeat admits the same node
	NodeAnnounce = api.Endpoint[Announcement, AnnounceReply]{Path: "/node/v1/announce", Effect: api.Reads}
	NodeLeave    = api.Endpoint[api.LeaveRequest, api.None]{Path: "/node/v1/leave", Effect: api.Changes}
	NodeRenew    = api.Endpoint[[]byte, []byte]{Path: "/node/v1/renew", Effect: api.Reads} // trades a pki.Key.Request for a certificate
	NodeProbe    = api.Endpoint[Probe, ProbeReply]{Path: "/node/v1/probe", Effect: api.Reads}
)

// AdmitRequest trades the token that it is sent with for a certificate.
type AdmitRequest struct {
	Name    string
	Addr    string
	Format  uint8
	Request []byte // from pki.Key.Request
}

// Admission makes a node a member.
type Admission struct {
	Grant       pki.Grant
	Controllers []Contact
}

// Contact is where a controller was last known to be.
type Contact struct {
	Name string `json:"name"`
	Addr string `json:"address"`
}

// Announcement is what a member tells the leader of itself, at its start and
// now and then.
type Announcement struct {
	Addr    string
	Format  uint8
	Version string
	Worker  bool   // it has slots
	Applied uint64 // how far a controller has followed the log
}

// AnnounceReply answers an Announcement.
type AnnounceReply struct {
	Controllers []Contact
	Settled     bool // false for a controller that does not vote yet
	GossipKey   pki.GossipKey
	RenewIn     time.Duration // how soon its certificate is due, by the leader's clock
}

// ForwardedIdentity is who a node says is calling at its socket. The leader decides
// how far to trust it.
type ForwardedIdentity struct {
	Name       string
	UID, GID   uint32
	Groups     []uint32
	GroupNames []string
	Owner      bool     // root, or the agent's own user
	Session    *Session `cbor:",omitempty"` // set by a dashboard
}

// Probe is a controller's call to a member, to see whether it is alive.
type Probe struct {
	// Controllers, if there are any, ask the member to announce itself to them.
	Controllers []Contact
}

// ProbeReply is what a member says of itself when it is asked directly.
type ProbeReply struct {
	Addr             string // the one that it announces
	Incarnation      uint64
	GossipGeneration uint64
}
