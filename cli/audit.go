package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"xce/agent/api"
)

func (a *app) auditCommand() *cobra.Command {
	var (
		request api.AuditRequest
		typed   []string
	)
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List what admins have done, and the tokens and nodes that came and went",
		Example: "  xce audit --since 7d\n  xce audit --user ann --json",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.warnOfFuture(request.Since)
			users, err := a.resolveUsers(cmd.Context(), typed)
			if err != nil {
				return err
			}
			if len(users) == 1 { // the cluster filters by only one
				request.User = users[0]
			}
			entries, err := call(cmd.Context(), a, api.AuditList, request)
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e api.AuditEntry) bool { return len(users) > 0 && !slices.Contains(users, e.User) })
			return tabulate(a, entries, []string{"TIME", "USER", "NODE", "TOKEN", "ACTION", "DETAIL"}, func(e api.AuditEntry) []string {
				return []string{formatTime(&e.Time), e.User, e.Node, e.Token, e.Action, inLocalTime(e.Detail)}
			})
		},
	}
	cmd.Flags().Var(intoOptional(&request.Since, fromNow(parseSince)), "since", "list from `TIME`: 2030-01-31, or 7d for that long ago")
	cmd.Flags().Var(onto(&typed, parseText), "user", "only what was done by `USER,...`")
	return a.withTimes(a.withTable(cmd))
}
