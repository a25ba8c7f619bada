package admin

import (
	"slices"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/format"
)

func auditCommand(a *base.App) *cobra.Command {
	var (
		request  api.AuditRequest
		userArgs []string
	)
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List what admins have done, and the tokens and nodes that came and went",
		Example: "  xce audit --since 7d\n  xce audit --user ann --json",
		Args:    arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.WarnIfFuture(request.Since)
			users, err := a.ResolveUsers(cmd.Context(), userArgs)
			if err != nil {
				return err
			}
			if len(users) == 1 { // the server can filter by only one user
				request.User = users[0]
			}
			entries, err := base.Call(cmd.Context(), a, api.AuditList, request)
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e api.AuditEntry) bool { return len(users) > 0 && !slices.Contains(users, e.User) })
			return base.PrintTable(a, entries, []string{"TIME", "USER", "NODE", "TOKEN", "ACTION", "DETAIL"}, func(e api.AuditEntry) []string {
				return []string{format.Time(&e.Time), e.User, e.Node, e.Token, e.Action, format.LocalizeTimes(e.Detail)}
			})
		},
	}
	cmd.Flags().Var(arg.IntoOptional(&request.Since, parse.FromNow(parse.Since)), "since", "list from `TIME`: 2030-01-31, or 7d for that long ago")
	cmd.Flags().Var(arg.AppendList(&userArgs, parse.Text), "user", "only what was done by `USER,...`")
	return a.WithZoneCheck(a.WithTable(cmd))
}
