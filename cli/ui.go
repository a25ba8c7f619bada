package cli

import (
	"time"

	"github.com/spf13/cobra"

	"xce/agent/api"
)

func (a *app) uiCommand() *cobra.Command {
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Print a link that signs you in to the dashboard",
		Long: `Print a link that signs you in to the dashboard, with the rights that you have here.

The link works once. It leads to this host's agent if that has --http, and else to a
controller that has.`,
		Example: `  xce ui
  xdg-open "$(xce ui)"`,
		Args: exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			link, err := call(cmd.Context(), a, api.UILink, api.LinkRequest{TTL: api.SecondsOf(ttl)})
			if err != nil {
				return err
			}
			if !a.json {
				a.notef("this link signs %s in to the dashboard on %s; it works once, until %s",
					link.User, link.Node, link.Expires.Local().Format(time.TimeOnly))
				for _, note := range link.Notes {
					a.notef("%s", note)
				}
			}
			return report(a, link, "%s", link.URL)
		},
	}
	cmd.Flags().Var(into(&ttl, parsePositiveDuration), "ttl", "the link works for this `DURATION`, of up to an hour (default 5m)")
	return a.withTimes(a.withJSON(cmd))
}
