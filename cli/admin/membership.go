package admin

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
)

func joinCommand(a *base.App) *cobra.Command {
	var token string
	cmd := &cobra.Command{
		Use:   "join HOST:PORT[,...] --token TOKEN",
		Short: "Move the local agent into another cluster",
		Long: `Move the local agent into another cluster, in the token's role.
The addresses and the token fall back to XCE_JOIN and XCE_TOKEN.`,
		Example: "  xce join c1:7460,c2:7460 --token \"$TOKEN\"",
		RunE: func(cmd *cobra.Command, args []string) error {
			if fallback := os.Getenv("XCE_JOIN"); len(args) == 0 && fallback != "" {
				args = []string{fallback}
			}
			if err := arg.Exactly("HOST:PORT")(cmd, args); err != nil {
				return base.BadUsage(err)
			}
			addresses, err := parse.ListOf(parse.Text)(args[0])
			if err != nil {
				return base.Usagef("%.60q is not HOST:PORT[,...]", args[0])
			}
			if token = cmp.Or(token, os.Getenv("XCE_TOKEN")); token == "" {
				return base.Usagef("missing --token; make one on a controller with \"xce token create\"")
			}
			member, err := base.Call(cmd.Context(), a, api.ClusterJoin, api.JoinRequest{Addresses: addresses, Token: token})
			if err != nil {
				return err
			}
			return base.PrintResult(a, member, "Joined as %s %s, at %s", member.Role, member.Name, member.Address)
		},
	}
	cmd.Flags().Var(arg.Into(&token, parse.Text), "token", "a `TOKEN` from \"xce token create\"")
	return a.WithJSON(cmd)
}

func leaveCommand(a *base.App) *cobra.Command {
	var request api.LeaveRequest
	cmd := &cobra.Command{
		Use:   "leave",
		Short: "Take the local agent out, to be a cluster of one",
		Args:  arg.Exactly(),
		RunE: callThen(a, api.ClusterLeave, &request, func(api.None) error {
			return a.Printf("Left the cluster; this agent is now a cluster of one")
		}),
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "though jobs run on it or, for a worker, the cluster does not answer")
	return cmd
}

func removeCommand(a *base.App) *cobra.Command {
	var request api.RemoveRequest
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Take a controller or a worker out of the cluster",
		Args:  arg.Exactly("NAME"),
		RunE:  callWithName(a, api.ClusterRemove, &request, &request.Name, func(api.None) error { return a.Printf("Removed %s", request.Name) }),
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "though it is in contact and jobs run on it")
	return cmd
}
