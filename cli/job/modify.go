package job

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
	var request api.ModifyRequest
	o := newOptions()
	o.On, o.Avoid = []string{}, []string{} // on the wire, nil would mean no change
	for _, name := range []string{"on", "avoid", "require"} {
		arg.AllowEmpty(o.flags.Lookup(name))
	}
	changes := o.changesTo(&request)
	cmd.Flags().SortFlags = false
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if changes[flag.Name] != nil {
			flag.Usage, _, _ = strings.Cut(flag.Usage, " (default")
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.Flags().Var(arg.IntoOptional(&request.Throttle, parse.AtLeast[int32](0)), "throttle", "run at most `N` of an array's elements at once")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := o.check(); err != nil {
			return base.BadUsage(err)
		}
		changed := request.Throttle != nil
		for name, change := range changes {
			if o.flags.Changed(name) {
				change()
				changed = true
			}
		}
		if !changed {
			return base.Usagef("nothing to change; give an option such as --time or --queue")
		}
		request.ID = args[0]
		reply, err := base.Call(cmd.Context(), a, api.JobModify, request)
		if err != nil {
			return err
		}
		a.Warn(reply.Warnings)
		return base.PrintResult(a, api.JobRequest{ID: request.ID}, "Modified job %s", request.ID)
	}
	return a.WithJSON(cmd)
}

// changesTo names the flags that modify takes, each with what puts it into a request.
func (o *options) changesTo(r *api.ModifyRequest) map[string]func() {
	return map[string]func(){
		"name":       func() { r.Name = &o.Name },
		"queue":      func() { r.Queue = &o.Queue },
		"project":    func() { r.Project = &o.Project },
		"priority":   func() { r.Priority = &o.Priority },
		"label":      func() { r.Labels = o.Labels },
		"slots":      func() { r.Slots = &o.Slots },
		"mem":        func() { r.Mem = &o.Mem },
		"resource":   func() { r.Resources = o.Resources },
		"hosts":      func() { r.Hosts = &o.Hosts },
		"tasks":      func() { r.Tasks = &o.Tasks },
		"on":         func() { r.On = &o.On },
		"avoid":      func() { r.Avoid = &o.Avoid },
		"require":    func() { r.Require = &o.Require },
		"exclusive":  func() { r.Exclusive = &o.Exclusive },
		"time":       func() { r.TimeLimit = &o.TimeLimit },
		"begin":      func() { r.Begin = o.Begin },
		"rerunnable": func() { r.Rerunnable = &o.Rerunnable },
		"retries":    func() { r.Retries = &o.Retries },
	}
}
