package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/spf13/pflag"

	"xce/agent/api"
	"xce/agent/ulimit"
	"xce/cli/script"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// jobOptions are the flags that describe a job, on a command line or in a script.
type jobOptions struct {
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

func newJobOptions() *jobOptions {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() {}
	o := &jobOptions{flags: flags, ulimits: map[string]int64{}}
	o.Resources, o.Require, o.Labels = map[string]int64{}, map[string]string{}, map[string]string{}

	flags.Var(into(&o.Name, parseText), "name", "the job's `NAME` (default the command's)")
	flags.Var(into(&o.Queue, parseText), "queue", "the `QUEUE` to wait in")
	flags.Var(into(&o.Project, anyText), "project", "the `PROJECT` to account to")
	flags.Var(into(&o.Priority, atLeast[int32](math.MinInt32)), "priority", "a higher `N` goes first")
	flags.Var(setLabels(o.Labels), "label", "keep `KEY=VALUE` with the job; repeatable")

	flags.Var(into(&o.Slots, atLeast[int64](1)), "slots", "`N` slots for each host, or for each task (default 1)")
	flags.Var(into(&o.Mem, units.ParseSize), "mem", "reserve and cap memory at `SIZE` for each host, or for each task")
	flags.Var(setAmounts(o.Resources), "resource", "`NAME=N` of a resource such as gpu; repeatable")
	flags.Var(into(&o.Hosts, atLeast[int32](1)), "hosts", "`N` hosts at once")
	flags.Var(into(&o.Tasks, atLeast[int32](1)), "tasks", "room for `N` tasks, over whatever hosts fit")
	flags.BoolVar(&o.EachHost, "each-host", false, "run the command on each host, not only the first")
	flags.BoolVar(&o.EachTask, "each-task", false, "run the command once for each task")
	flags.BoolVar(&o.KeepGoing, "keep-going", false, "let the other ranks finish when one fails")
	flags.Var(into(&o.CPUBind, oneOf("cores", "none")), "cpu-bind", "keep it to cores of its own, or not: `cores|none` (default the host's)")
	addMPIFlag(flags, &o.mpi)

	flags.Var(onto(&o.On, parseText), "on", "use only the hosts `NAME,...`")
	flags.Var(onto(&o.Avoid, parseText), "avoid", "keep off the hosts `NAME,...`")
	flags.Var(setLabels(o.Require), "require", "use only hosts with the label `KEY=VALUE`; repeatable")
	flags.BoolVar(&o.Exclusive, "exclusive", false, "share no host with another job")

	flags.Var(into(&o.TimeLimit, parseTimeLimit), "time", "kill it after running for `DURATION`")
	flags.Var(intoOptional(&o.Warning, parseWarning), "warn", "send a signal some time before that: `SIGNAL@DURATION`")
	flags.Var(intoOptional(&o.Begin, fromNow(parseBegin)), "begin", "do not start before `TIME`: 18:00, 2030-01-31T18:00 or +2h")
	flags.Var(into(&o.Array, vetted(model.ParseArray)), "array", "an element for each of `INDEXES`: 1-100[:STEP][,...][%MAX]")
	flags.Var(gather(&o.After, vetted(model.ParseDependencies)),
		"after", "wait for `WHEN:ID`, where WHEN is ok, fail, any, start or each; repeatable")
	flags.BoolVar(&o.Singleton, "singleton", false, "wait until your earlier jobs of the same name have ended")
	flags.BoolVar(&o.Rerunnable, "rerunnable", false, "it may start again if its host is lost")
	flags.Var(into(&o.Retries, atLeast[int32](0)), "retries", "start again up to `N` times after a non-zero exit")

	flags.Var(into(&o.output, parseText), "output", "write output to `FILE`; %j %a %r %h are id, index, rank and host")
	flags.Var(into(&o.errors, parseText), "error", "write standard error to its own `FILE`")
	flags.BoolVar(&o.append, "append", false, "keep what those files hold")
	flags.Var(into(&o.dir, parseText), "chdir", "run in `DIR` (default the current one)")
	flags.Var(each(parseVariable, func(entry string) { o.env = append(o.env, entry) }), "env", "add `KEY=VALUE` to the environment; repeatable")
	addUlimitFlag(flags, o.ulimits)
	o.addFlags(flags)

	flags.Var(into(&o.Key, parseText), "key", "your submits with the same `TEXT` are one job")
	flags.BoolVar(&o.Hold, "hold", false, "do not start until released")
	flags.BoolVar(&o.quiet, "quiet", false, "print the id alone")
	flags.BoolVar(&o.ignoreForeign, "ignore-foreign", false, "pass over a script's #SBATCH, #BSUB, #PBS and #$ lines")
	return o
}

// parseVariable refuses the variables that a worker sets for each task, since its values would win.
func parseVariable(text string) (string, error) {
	pair, err := parsePair(text)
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
	signal, signalErr := parseSignal(name)
	before, err := parsePositiveDuration(duration)
	return api.Warning{Signal: signal, Before: api.SecondsOf(before)}, cmp.Or(signalErr, err)
}

func setAmounts(amounts map[string]int64) *value {
	return each(listOf(parseAmount), func(parsed []model.Amount) {
		for _, amount := range parsed {
			amounts[amount.Name] = amount.N
		}
	})
}

func addUlimitFlag(flags *pflag.FlagSet, limits map[string]int64) {
	flags.Var(each(listOf(ulimit.Parse), func(parsed []model.Ulimit) { maps.Copy(limits, ulimit.Values(parsed)) }),
		"ulimit", "set the soft limit `NAME=VALUE`, as in nofile=4096, stack=64M, cpu=90s or core=unlimited (default yours); repeatable")
}

func addMPIFlag(flags *pflag.FlagSet, mpi *string) {
	flags.Var(into(mpi, oneOf("pmi", "pmix", "none")), "mpi", "join the tasks as MPI ranks by `pmi|pmix|none` (default as the program needs)")
}

func setLabels(labels map[string]string) *value {
	return each(parsePair, func(label model.Label) { labels[label.Key] = label.Value })
}

func (o *jobOptions) check() error {
	if o.EachHost && o.EachTask {
		return errors.New("give --each-host or --each-task, not both")
	}
	var err error
	o.flags.VisitAll(func(flag *pflag.Flag) {
		for _, text := range givenValues(flag) {
			// In "--name --hold", the name was forgotten, and the job would not be held.
			if name, dashed := strings.CutPrefix(text, "--"); dashed && o.flags.Lookup(name) != nil {
				err = fmt.Errorf("--%s needs a value", flag.Name)
			}
		}
	})
	return err
}

// over returns the options of a script's directives, with o's laid over them.
func (o *jobOptions) over(directives []script.Directive) (*jobOptions, error) {
	merged := newJobOptions()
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
		for _, text := range givenValues(flag) {
			err = errors.Join(err, merged.flags.Set(flag.Name, text))
		}
	})
	return merged, err
}

func givenValues(flag *pflag.Flag) []string {
	if v, ok := flag.Value.(*value); ok {
		return v.given
	}
	if flag.Changed {
		return []string{flag.Value.String()}
	}
	return nil
}

func (o *jobOptions) parseDirective(words []string) error {
	switch err := o.flags.Parse(words); {
	case errors.Is(err, pflag.ErrHelp):
		return errors.New("--help is not an option of a job")
	case err != nil:
		return explainFlag(o.flags, err)
	case o.flags.NArg() > 0:
		return fmt.Errorf("%.40q is not an option; options start with --, and a value with spaces needs quotes", o.flags.Arg(0))
	}
	return o.check()
}
