package cluster

import (
	"context"
	"crypto/sha256"

	"xce/agent/api"
	"xce/agent/server/rpc"
	"xce/fsm/state"
)

// audit records an action that changes nothing. The state itself records the others.
func audit(ctx context.Context, c *rpc.Call, action, detail string) error {
	// Under the request's own id, the receipt of another change could stand in for the note.
	digest := sha256.Sum256(append(c.ID[:], action+detail...))
	_, err := c.Propose(ctx, &state.Once{ID: [16]byte(digest[:]), By: c.Caller, Command: &state.Note{Action: action, Detail: detail}})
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
