package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

func (a *app) modifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:                   "modify ID OPTIONS",
		Short:                 "Change a waiting job, or the time limit of a running one",
		Example:               "  xce job modify 17 --time 4h\n  xce job modify 18 --queue urgent --exclusive=false",
		Args:                  oneJob,
		DisableFlagsInUseLine: true,
	}
	changes := pflag.NewFlagSet("", pflag.ContinueOnError)
	request := modifyFlags(changes)
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(changes)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		changed := false
		changes.VisitAll(func(flag *pflag.Flag) { changed = changed || flag.Changed })
		if !changed {
			return usagef("nothing to change; give an option such as --time or --queue")
		}
		request.ID = args[0]
		reply, err := call(cmd.Context(), a, api.JobModify, *request)
		if err != nil {
			return err
		}
		a.warn(reply.Warnings)
		return report(a, api.JobRequest{ID: request.ID}, "Modified job %s", request.ID)
	}
	return a.withJSON(cmd)
}

// modifyFlags returns a request that holds only the flags that come to be given.
func modifyFlags(flags *pflag.FlagSet) *api.ModifyRequest {
	r := &api.ModifyRequest{Resources: map[string]int64{}, Labels: map[string]string{}}
	flags.SortFlags = false
	flags.Var(intoOptional(&r.Name, parseText), "name", "the job's `NAME`")
	flags.Var(intoOptional(&r.Queue, parseText), "queue", "the `QUEUE` to wait in")
	flags.Var(intoOptional(&r.Project, anyText), "project", "the `PROJECT` to account to")
	flags.Var(intoOptional(&r.Priority, parsePriority), "priority", "a higher `N` goes first")
	flags.Var(setLabels(r.Labels), "label", "keep `KEY=VALUE` with the job; an empty value removes it; repeatable")
	flags.Var(intoOptional(&r.Slots, atLeast[int64](1)), "slots", "`N` slots for each host, or for each task")
	flags.Var(intoOptional(&r.Mem, units.ParseSize), "mem", "memory of `SIZE` for each host, or for each task; 0 for none")
	flags.Var(setAmounts(r.Resources), "resource", "`NAME=N` of a resource; 0 removes it; repeatable")
	flags.Var(intoOptional(&r.Hosts, atLeast[int32](1)), "hosts", "`N` hosts at once")
	flags.Var(intoOptional(&r.Tasks, atLeast[int32](1)), "tasks", "room for `N` tasks")

	on, avoid, require := []string{}, []string{}, map[string]string{}
	flags.Var(clearable(onto(&on, parseText), func() { r.On = &on }), "on", "use only the hosts `NAME,...`; '' for any")
	flags.Var(clearable(onto(&avoid, parseText), func() { r.Avoid = &avoid }), "avoid", "keep off the hosts `NAME,...`; '' for none")
	flags.Var(clearable(each(parsePair, func(l model.Label) { require[l.Key] = l.Value }), func() { r.Require = &require }),
		"require", "replace the required labels with `KEY=VALUE`; repeatable; '' for none")
	optionalBool(flags, &r.Exclusive, "exclusive", "share no host with another job")

	flags.Var(intoOptional(&r.TimeLimit, parseTimeLimit), "time", "kill it after running for `DURATION`; 0 for no limit")
	flags.Var(intoOptional(&r.Begin, fromNow(parseBegin)), "begin", "do not start before `TIME`, which may be now")
	optionalBool(flags, &r.Rerunnable, "rerunnable", "it may start again if its host is lost")
	flags.Var(intoOptional(&r.Retries, atLeast[int32](0)), "retries", "start again up to `N` times after a non-zero exit")
	flags.Var(intoOptional(&r.Throttle, atLeast[int32](0)), "throttle", "run at most `N` of an array's elements at once; 0 for any number")
	return r
}

// clearable lets a list's flag be given with no item, and calls given either way.
func clearable(list *value, given func()) *value {
	return &value{set: func(text string) error {
		if given(); text == "" {
			return nil
		}
		return list.set(text)
	}}
}

func optionalBool(flags *pflag.FlagSet, target **bool, name, usage string) {
	flags.BoolFunc(name, usage+"; =false undoes it", func(text string) error {
		choice, err := oneOf("true", "false")(text)
		*target = new(choice == "true")
		return err
	})
}
