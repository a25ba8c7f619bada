package cluster

import (
	"context"
	"crypto/sha256"

	"xce/agent/api"
	"xce/agent/server/rpc"
	"xce/fsm/state"
)

// audit adds an entry to the audit trail for an action that changes no state. Commands that change it are audited as they are applied.
func audit(ctx context.Context, c *rpc.Call, action, detail string) error {
	// Derive a new request id. Under the request's own id, the note could be taken for a retry of another command, and
	// be dropped.
	digest := sha256.Sum256(append(c.ID[:], action+detail...))
	_, err := c.Propose(ctx, &state.Once{ID: [16]byte(digest[:]), By: c.Caller, Command: &state.AuditNote{Action: action, Detail: detail}})
	return err
}

// ListAudit returns the audit trail.
func ListAudit(_ *rpc.Call, view *state.State, request api.AuditRequest) ([]api.AuditEntry, error) {
	entries := []api.AuditEntry{}
	for entry := range view.Audit(0) {
		at := entry.Time.Wall()
		if (request.Since == nil || !at.Before(*request.Since)) && (request.User == "" || request.User == entry.User) {
			entries = append(entries, api.AuditEntry{
				Number: entry.Number, Time: at, User: entry.User, Node: entry.Via, Token: entry.Token, Action: entry.Action, Detail: entry.Detail,
			})
		}
	}
	return entries, nil
}
