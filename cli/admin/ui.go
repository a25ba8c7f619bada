package admin

import (
	"time"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
)

func uiCommand(a *base.App) *cobra.Command {
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Print a link that signs you in to the dashboard",
		Long: `Print a link that signs you in to the dashboard, with the rights that you have here.

The link works once. It leads to this host's agent if that has --http, and else to a
controller that has.`,
		Example: `  xce ui
  xdg-open "$(xce ui)"`,
		Args: arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			link, err := base.Call(cmd.Context(), a, api.UILink, api.LinkRequest{TTL: api.SecondsOf(ttl)})
			if err != nil {
				return err
			}
			if !a.JSON {
				a.Notef("this link signs %s in to the dashboard on %s; it works once, until %s",
					link.User, link.Node, link.Expires.Local().Format(time.TimeOnly))
				for _, note := range link.Notes {
					a.Notef("%s", note)
				}
			}
			return base.PrintResult(a, link, "%s", link.URL)
		},
	}
	cmd.Flags().Var(arg.Into(&ttl, parse.PositiveDuration), "ttl", "the link works for this `DURATION`, of up to an hour (default 5m)")
	return a.WithZoneCheck(a.WithJSON(cmd))
}
