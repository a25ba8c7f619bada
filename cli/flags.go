package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// value is a flag that vets what it is given, and remembers it.
type value struct {
	set   func(text string) error
	given []string

	mayBeEmpty bool // it holds a list, and "" adds nothing to that
	addsUp     bool // a repeat adds to the earlier values, and replaces none
}

func (v *value) Set(text string) error {
	v.given = append(v.given, text)
	if text == "" && v.mayBeEmpty {
		return nil
	}
	return v.set(text)
}

func (v *value) String() string { return "" }
func (v *value) Type() string   { return "string" }

// each returns a flag that hands every value to use.
func each[T any](parse func(string) (T, error), use func(T)) *value {
	return &value{set: func(text string) error {
		parsed, err := parse(text)
		if err == nil {
			use(parsed)
		}
		return err
	}}
}

// into returns a flag whose last value counts.
func into[T any](target *T, parse func(string) (T, error)) *value {
	return each(parse, func(parsed T) { *target = parsed })
}

// intoOptional is like into, for a target that is nil until the flag is given.
func intoOptional[T any](target **T, parse func(string) (T, error)) *value {
	return each(parse, func(parsed T) { *target = &parsed })
}

// gather returns a flag whose values add up.
func gather[T any](target *[]T, parse func(string) (T, error)) *value {
	return gatherLists(target, func(text string) ([]T, error) {
		item, err := parse(text)
		return []T{item}, err
	})
}

// onto is like gather, for values that are comma-separated lists.
func onto[T any](target *[]T, parse func(string) (T, error)) *value {
	return gatherLists(target, listOf(parse))
}

func gatherLists[T any](target *[]T, parse func(string) ([]T, error)) *value {
	v := each(parse, func(parsed []T) { *target = append(*target, parsed...) })
	v.addsUp = true
	return v
}

// explainFlag rewords an error from pflag so that it says what to do.
func explainFlag(flags *pflag.FlagSet, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if invalid.GetFlag().Value.Type() == "bool" {
			return fmt.Errorf("--%s takes no value", invalid.GetFlag().Name)
		}
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value", missing.GetFlag().Name)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		typed := "--" + unknown.GetSpecifiedName()
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			typed = "-" + letters
		}
		var known []string
		flags.VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
		if hint := model.Suggest(typed, known); hint != "" {
			return fmt.Errorf("unknown flag %.60s%s", typed, hint)
		}
		return fmt.Errorf("unknown flag %.60s; --help lists the flags", typed)
	}
	return err
}

// exactly asks for one argument for each name. The last may end in "...", for
// one or more.
func exactly(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s; usage: %s", strings.TrimSuffix(names[len(args)], "..."), cmd.UseLine())
		case len(args) > len(names) && !repeats:
			return fmt.Errorf("unexpected argument %.60q; usage: %s", args[len(names)], cmd.UseLine())
		case len(names) > 0 && args[0] == "": // as from a shell variable that is not set
			return fmt.Errorf("%s is empty; usage: %s", strings.TrimSuffix(names[0], "..."), cmd.UseLine())
		}
		return nil
	}
}

// oneJob asks for exactly one job id.
func oneJob(cmd *cobra.Command, args []string) error {
	return cobra.MatchAll(exactly("ID"), jobIDs)(cmd, args)
}

// jobIDs vets ids. It also respells, in place, the number that an element has as its SLURM_JOB_ID.
func jobIDs(_ *cobra.Command, args []string) error {
	for i := range args {
		id := option.JobID(args[i])
		if _, err := model.ParseTarget(id); err != nil {
			_, asTyped := model.ParseTarget(args[i])
			return cmp.Or(asTyped, err)
		}
		args[i] = id
	}
	return nil
}
