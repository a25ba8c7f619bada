package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/spf13/pflag"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/agent/ulimit"
	"xce/cli/arg"
	"xce/cli/script"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// options are the flags that describe a job, on a command line or in a script.
type options struct {
	api.Options
	output, errors, dir string
	env                 []string
	ulimits             map[string]int64
	quiet, append       bool
	ignoreForeign       bool
	mpi                 string
	containerOptions

	flags *pflag.FlagSet
}

func newOptions() *options {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() {}
	o := &options{flags: flags, ulimits: map[string]int64{}}
	o.Resources, o.Require, o.Labels = map[string]int64{}, map[string]string{}, map[string]string{}

	flags.Var(arg.Into(&o.Name, parse.Text), "name", "the job's `NAME` (default the command's)")
	flags.Var(arg.Into(&o.Queue, parse.Text), "queue", "the `QUEUE` to wait in")
	flags.Var(arg.Into(&o.Project, parse.AnyText), "project", "the `PROJECT` to account to")
	flags.Var(arg.Into(&o.Priority, parse.AtLeast[int32](math.MinInt32)), "priority", "a higher `N` goes first")
	flags.Var(setLabels(o.Labels), "label", "keep `KEY=VALUE` with the job; repeatable")

	flags.Var(arg.Into(&o.Slots, parse.AtLeast[int64](1)), "slots", "`N` slots for each host, or for each task (default 1)")
	flags.Var(arg.Into(&o.Mem, units.ParseSize), "mem", "reserve and cap memory at `SIZE` for each host, or for each task")
	flags.Var(setAmounts(o.Resources), "resource", "`NAME=N` of a resource such as gpu; repeatable")
	flags.Var(arg.Into(&o.Hosts, parse.AtLeast[int32](1)), "hosts", "`N` hosts at once")
	flags.Var(arg.Into(&o.Tasks, parse.AtLeast[int32](1)), "tasks", "room for `N` tasks, over whatever hosts fit")
	flags.BoolVar(&o.EachHost, "each-host", false, "run the command on each host, not only the first")
	flags.BoolVar(&o.EachTask, "each-task", false, "run the command once for each task")
	flags.BoolVar(&o.KeepGoing, "keep-going", false, "let the other ranks finish when one fails")
	flags.Var(arg.Into(&o.CPUBind, parse.OneOf("cores", "none")), "cpu-bind", "keep it to cores of its own, or not: `cores|none` (default the host's)")
	addMPIFlag(flags, &o.mpi)

	flags.Var(arg.AppendList(&o.On, parse.Text), "on", "use only the hosts `NAME,...`")
	flags.Var(arg.AppendList(&o.Avoid, parse.Text), "avoid", "keep off the hosts `NAME,...`")
	flags.Var(setLabels(o.Require), "require", "use only hosts with the label `KEY=VALUE`; repeatable")
	flags.BoolVar(&o.Exclusive, "exclusive", false, "share no host with another job")

	flags.Var(arg.Into(&o.TimeLimit, parse.TimeLimit), "time", "kill it after running for `DURATION`")
	flags.Var(arg.IntoOptional(&o.Warning, parseWarning), "warn", "send a signal some time before that: `SIGNAL@DURATION`")
	flags.Var(arg.IntoOptional(&o.Begin, parse.FromNow(parse.Begin)), "begin", "do not start before `TIME`: 18:00, 2030-01-31T18:00 or +2h")
	flags.Var(arg.Into(&o.Array, parse.Validated(model.ParseArray)), "array", "an element for each of `INDEXES`: 1-100[:STEP][,...][%MAX]")
	flags.Var(arg.Append(&o.After, parse.Validated(model.ParseDependencies)),
		"after", "wait for `WHEN:ID`, where WHEN is ok, fail, any, start or each; repeatable")
	flags.BoolVar(&o.Singleton, "singleton", false, "wait until your earlier jobs of the same name have ended")
	flags.BoolVar(&o.Rerunnable, "rerunnable", false, "it may start again if its host is lost")
	flags.Var(arg.Into(&o.Retries, parse.AtLeast[int32](0)), "retries", "start again up to `N` times after a non-zero exit")

	flags.Var(arg.Into(&o.output, parse.Text), "output", "write output to `FILE`; %j %a %r %h are id, index, rank and host")
	flags.Var(arg.Into(&o.errors, parse.Text), "error", "write standard error to its own `FILE`")
	flags.BoolVar(&o.append, "append", false, "keep what those files hold")
	flags.Var(arg.Into(&o.dir, parse.Text), "chdir", "run in `DIR` (default the current one)")
	flags.Var(arg.Each(parseVariable, func(entry string) { o.env = append(o.env, entry) }), "env", "add `KEY=VALUE` to the environment; repeatable")
	addUlimitFlag(flags, o.ulimits)
	o.addFlags(flags)

	flags.Var(arg.Into(&o.Key, parse.Text), "key", "your submits with the same `TEXT` are one job")
	flags.BoolVar(&o.Hold, "hold", false, "do not start until released")
	flags.BoolVar(&o.quiet, "quiet", false, "print the id alone")
	flags.BoolVar(&o.ignoreForeign, "ignore-foreign", false, "pass over a script's #SBATCH, #BSUB, #PBS and #$ lines")
	return o
}

// parseVariable refuses the variables that a worker sets for each task, since its values would win.
func parseVariable(text string) (string, error) {
	pair, err := parse.Pair(text)
	switch name := strings.TrimSuffix(pair.Key, ":"); name {
	case "XCE_ADDR", "XCE_ARRAY_INDEX", "XCE_ATTEMPT", "XCE_HOST", "XCE_HOSTS", "XCE_HOST_TASKS",
		"XCE_JOB_ID", "XCE_JOB_NAME", "XCE_QUEUE", "XCE_RANK", "XCE_SLOTS", "XCE_STEP":
		return "", fmt.Errorf("xce sets %s for each task; choose another name", name)
	}
	return text, err
}

func parseWarning(text string) (api.Warning, error) {
	name, duration, found := strings.Cut(text, "@")
	if !found {
		return api.Warning{}, fmt.Errorf("%.40q is not SIGNAL@DURATION; write it like USR1@90s", text)
	}
	signal, signalErr := parse.Signal(name)
	before, err := parse.PositiveDuration(duration)
	return api.Warning{Signal: signal, Before: api.SecondsOf(before)}, cmp.Or(signalErr, err)
}

func setAmounts(amounts map[string]int64) *arg.Value {
	return arg.Each(parse.ListOf(parse.Amount), func(parsed []model.Amount) {
		for _, amount := range parsed {
			amounts[amount.Name] = amount.N
		}
	})
}

func addUlimitFlag(flags *pflag.FlagSet, limits map[string]int64) {
	flags.Var(arg.Each(parse.ListOf(ulimit.Parse), func(parsed []model.Ulimit) { maps.Copy(limits, ulimit.Values(parsed)) }),
		"ulimit", "set the soft limit `NAME=VALUE`, as in nofile=4096, stack=64M, cpu=90s or core=unlimited (default yours); repeatable")
}

func addMPIFlag(flags *pflag.FlagSet, mpi *string) {
	flags.Var(arg.Into(mpi, parse.OneOf("pmi", "pmix", "none")), "mpi", "join the tasks as MPI ranks by `pmi|pmix|none` (default as the program needs)")
}

func setLabels(labels map[string]string) *arg.Value {
	return arg.Each(parse.Pair, func(label model.Label) { labels[label.Key] = label.Value })
}

func (o *options) check() error {
	if o.EachHost && o.EachTask {
		return errors.New("give --each-host or --each-task, not both")
	}
	var err error
	o.flags.VisitAll(func(flag *pflag.Flag) {
		for _, text := range arg.GivenValues(flag) {
			// In "--name --hold", the name was forgotten, and the job would not be held.
			if name, dashed := strings.CutPrefix(text, "--"); dashed && o.flags.Lookup(name) != nil {
				err = fmt.Errorf("--%s needs a value", flag.Name)
			}
		}
	})
	return err
}

// mergeOver returns the options of a script's directives, merged with o's, which win.
func (o *options) mergeOver(directives []script.Directive) (*options, error) {
	merged := newOptions()
	for _, directive := range directives {
		if err := merged.parseDirective(directive.Words); err != nil {
			return nil, fmt.Errorf("line %d: %w", directive.Line, err)
		}
	}
	if len(o.After) > 0 {
		merged.After = nil
	}
	if len(o.On) > 0 {
		merged.On = nil
	}
	if len(o.Avoid) > 0 {
		merged.Avoid = nil
	}
	if len(o.mounts) > 0 {
		merged.mounts = nil
	}
	if o.EachHost || o.EachTask {
		merged.EachHost, merged.EachTask = false, false
	}
	var err error
	o.flags.VisitAll(func(flag *pflag.Flag) {
		for _, text := range arg.GivenValues(flag) {
			err = errors.Join(err, merged.flags.Set(flag.Name, text))
		}
	})
	return merged, err
}

func (o *options) parseDirective(words []string) error {
	switch err := o.flags.Parse(words); {
	case errors.Is(err, pflag.ErrHelp):
		return errors.New("--help is not an option of a job")
	case err != nil:
		return arg.ExplainError(o.flags, err)
	case o.flags.NArg() > 0:
		return fmt.Errorf("%.40q is not an option; options start with --, and a value with spaces needs quotes", o.flags.Arg(0))
	}
	return o.check()
}
