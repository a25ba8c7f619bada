package job

import (
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
)

func modifyCommand(a *base.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "modify ID OPTIONS",
		Short: "Change a waiting job, or the time limit of a running one",
		Long: `Change a waiting job, or the time limit of a running one.

To take a setting away, give it the value 0 or '', or a switch =false.`,
		Example:               "  xce job modify 17 --time 4h\n  xce job modify 18 --queue urgent --on '' --exclusive=false",
		Args:                  arg.OneJob,
		DisableFlagsInUseLine: true,
	}
	o := newOptions()
	request := &o.Modify
	cmd.Flags().SortFlags = false
	for option := range o.Flags() {
		flag := o.flags.Lookup(option.Name)
		if option.ModifiesWhole {
			arg.AllowEmpty(flag)
		}
		if option.Modify != nil {
			flag.Usage, _, _ = strings.Cut(flag.Usage, " (default")
			cmd.Flags().AddFlag(flag)
		}
	}
	cmd.Flags().Var(arg.IntoOptional(&request.Throttle, parse.AtLeast[int32](0)), "throttle", "run at most `N` of an array's elements at once")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := o.check(); err != nil {
			return base.BadUsage(err)
		}
		changed := request.Throttle != nil
		for option := range o.Flags() {
			if o.flags.Changed(option.Name) {
				option.Modify()
				changed = true
			}
		}
		if !changed {
			return base.Usagef("nothing to change; give an option such as --time or --queue")
		}
		request.ID = args[0]
		reply, err := base.Call(cmd.Context(), a, api.JobModify, *request)
		if err != nil {
			return err
		}
		a.Warn(reply.Warnings)
		return base.PrintResult(a, api.JobRequest{ID: request.ID}, "Modified job %s", request.ID)
	}
	return a.WithJSON(cmd)
}
