package base

import (
	"context"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/compat"
	"xce/cli/format"
	"xce/fsm/model"
)

// CheckJobs returns an error if an id never existed. It calls JobWait, which returns at once here, since JobList would just omit the id.
func (a *App) CheckJobs(ctx context.Context, ids []string) error {
	_, err := Call(ctx, a, api.JobWait, api.WaitRequest{IDs: ids})
	return err
}

// ResolveUsers returns the given users, plus the name of each that is given by uid. It warns of any user that neither
// this host nor the cluster knows.
func (a *App) ResolveUsers(ctx context.Context, userArgs []string) (users []string, err error) {
	for _, user := range userArgs {
		name, _, found := compat.LookUpUser(user)
		if !found {
			if err := a.warnIfUnknown(ctx, user); err != nil {
				return nil, err
			}
		}
		users = append(users, user, name)
	}
	return slices.Compact(slices.Sorted(slices.Values(users))), nil
}

// warnIfUnknown looks for a user in the cluster's records, which may name users that this host does not have.
func (a *App) warnIfUnknown(ctx context.Context, user string) error {
	jobs, err := Call(ctx, a, api.JobList, api.ListRequest{All: true, User: user, Limit: 1})
	if err != nil || len(jobs.Jobs) > 0 {
		return err
	}
	// The caller may lack the right to these calls, so an error counts as no record.
	totals, _ := Call(ctx, a, api.UsageReport, api.UsageRequest{By: "user"})
	var names []string
	for _, total := range totals {
		names = append(names, total.Name)
	}
	if slices.Contains(names, user) {
		return nil
	}
	if tokens, _ := Call(ctx, a, api.TokenList, api.TokenListRequest{User: user}); len(tokens) > 0 {
		return nil
	}
	if entries, _ := Call(ctx, a, api.AuditList, api.AuditRequest{User: user}); len(entries) > 0 {
		return nil
	}
	a.Notef("warning: there is no user %.80q on this host, or in the cluster's records%s%s", user,
		model.Suggest(user, names), format.OnlyIf(strings.ContainsAny(user, "*?["), "; --user takes names, not patterns"))
	return nil
}
