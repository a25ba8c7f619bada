package api

import (
	"time"
)

// TokenRequest asks for a token that admits nodes, or names a user.
type TokenRequest struct {
	Role Role    `json:"role"`
	TTL  Seconds `json:"ttl,omitempty"`
	User string  `json:"user,omitempty"` // for a client; by default the caller
}

// Token is a secret that also pins the cluster's certificate authority.
type Token struct {
	Token    string    `json:"token"`
	ID       string    `json:"id"` // names it in lists, and is no secret
	Role     Role      `json:"role"`
	Expires  time.Time `json:"expires"`
	Warnings []string  `json:"warnings,omitempty"`
}

// TokenListRequest narrows a list of tokens.
type TokenListRequest struct {
	User string `json:"user,omitempty"` // only this user's
}

// TokenInfo describes a token, without its secret.
type TokenInfo struct {
	ID        string    `json:"id"`
	Role      Role      `json:"role"`
	User      string    `json:"user"` // for a client
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
}

// RevokeRequest names either one token or a user.
type RevokeRequest struct {
	ID   string `json:"id,omitempty"`
	User string `json:"user,omitempty"` // all of their tokens, and their sessions at dashboards
}

// RevokeReply counts the tokens that have ended.
type RevokeReply struct {
	Tokens int `json:"tokens"`
}

// LinkRequest asks for a link that signs the caller in to a dashboard.
type LinkRequest struct {
	TTL Seconds `json:"ttl,omitempty"` // of the link; 5 minutes by default, and an hour at most
}

// SignInLink is a secret that works once.
type SignInLink struct {
	URL     string    `json:"url"`
	User    string    `json:"user"`
	Node    string    `json:"node"` // the node that serves the dashboard
	Expires time.Time `json:"expires"`
	Notes   []string  `json:"notes,omitempty"` // hints on how to reach the dashboard
}

// User is a caller as the leader has identified them.
type User struct {
	Name     string `json:"name"`
	UID      uint32 `json:"uid"`
	Admin    bool   `json:"admin"`
	Confined bool   `json:"confined"` // the caller is root on a worker whose root the policy does not trust, and owns no job
}
