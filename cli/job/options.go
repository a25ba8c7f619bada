package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"xce/agent/jobspec"
	"xce/cli/arg"
	"xce/cli/script"
)

// options binds the rows of jobspec's table to flags, for a command line or for a script's directives.
type options struct {
	*jobspec.Form
	quiet, ignoreForeign bool

	flags *pflag.FlagSet
}

func newOptions() *options {
	o := &options{Form: jobspec.NewForm(), flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	o.flags.SortFlags = false
	o.flags.Usage = func() {}
	for flag := range o.Flags() {
		if flag.Switch != nil {
			o.flags.BoolVar(flag.Switch, flag.Name, false, flag.Help)
		} else {
			o.flags.Var(arg.Func(flag.Set, flag.Clear != nil), flag.Name, flag.Help)
		}
	}
	o.flags.BoolVar(&o.quiet, "quiet", false, "print the id alone")
	o.flags.BoolVar(&o.ignoreForeign, "ignore-foreign", false, "pass over a script's #SBATCH, #BSUB, #PBS and #$ lines")
	return o
}

// check refuses flags that conflict, and a flag that was taken as the value of another.
func (o *options) check() error {
	if o.Submit.EachHost && o.Submit.EachTask {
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
	for flag := range merged.Flags() {
		if flag.Clear != nil && o.flags.Changed(flag.Name) {
			flag.Clear()
		}
	}
	if o.Submit.EachHost || o.Submit.EachTask {
		merged.Submit.EachHost, merged.Submit.EachTask = false, false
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
