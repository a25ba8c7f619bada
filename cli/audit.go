package cli

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
)

func (a *app) auditCommand() *cobra.Command {
	var request api.AuditRequest
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List what admins have done, and the tokens and nodes that came and went",
		Example: "  xce audit --since 7d\n  xce audit --user ann --json",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, err := call(cmd.Context(), a, api.AuditList, request)
			if err != nil {
				return err
			}
			return tabulate(a, entries, []string{"TIME", "USER", "NODE", "TOKEN", "ACTION", "DETAIL"}, func(e api.AuditEntry) []string {
				return []string{formatTime(&e.Time), e.User, e.Node, e.Token, e.Action, inLocalTime(e.Detail)}
			})
		},
	}
	cmd.Flags().Var(intoOptional(&request.Since, fromNow(parseSince)), "since", "list from `TIME`: 2030-01-31, or 7d for that long ago")
	cmd.Flags().Var(into(&request.User, parseText), "user", "only what `USER` did")
	return a.withTimes(a.withTable(cmd))
}
