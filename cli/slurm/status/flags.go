package status

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"xce/cli/slurm/option"
)

// flag is a command-line option and its handler.
type flag struct {
	option.Spec
	env string                   // the environment variable that also sets it
	set func(value string) error // nil if it is refused
}

// newFlag takes a spelling for option.SpecOf.
func newFlag(spelling string, set func(string) error) flag {
	return flag{Spec: option.SpecOf(spelling), set: set}
}

func toggle(names string, on *bool) flag {
	return newFlag(names, func(string) error { *on = true; return nil })
}

func text(names string, into *string) flag {
	return newFlag(names+"=", func(value string) error { *into = value; return nil })
}

// list is an option with a comma-separated value. An empty value is an error, since it usually comes from an unset shell variable.
func list(names string, into *[]string) flag {
	f := newFlag(names+"=", nil)
	f.set = func(value string) error {
		items := option.SplitList(value)
		if len(items) == 0 {
			return fmt.Errorf("--%s needs a value", f.Long)
		}
		*into = append(*into, items...)
		return nil
	}
	return f
}

// noOp is an option that asks for what xce always does, such as --local.
func noOp(names string) flag { return toggle(names, new(bool)) }

func refuse(spellings string) (flags []flag) {
	for spelling := range strings.FieldsSeq(spellings) {
		flags = append(flags, newFlag(spelling, nil))
	}
	return flags
}

// clusters is --clusters, which may name only this one.
func clusters(named *bool) flag {
	return newFlag("M|clusters|cluster=", func(value string) error {
		*named = true
		for _, name := range option.SplitList(value) {
			if name != option.Cluster && name != "all" && name != "-1" {
				return fmt.Errorf("no cluster %.40q is known; this one is called %s", name, option.Cluster)
			}
		}
		return nil
	}).or("SLURM_CLUSTERS")
}

func (f flag) or(variable string) flag {
	f.env = variable
	return f
}

// parse applies a command line, and returns its operands. Usage is what follows the options in the help.
func (s *session) parse(args []string, usage string, groups ...[]flag) (operands []string, err error) {
	flags := slices.Concat(groups...)
	help := func(string) error { return s.help(flags, usage) }
	helpNames := "h|help|usage"
	if slices.ContainsFunc(flags, func(f flag) bool { return f.Short == 'h' }) {
		helpNames = "help|usage"
	}
	flags = append(flags, newFlag(helpNames, help), newFlag("V|version", func(string) error {
		s.println(option.Version)
		return errDone
	}))
	specs := make([]option.Spec, len(flags))
	for i := range flags {
		specs[i] = flags[i].Spec
	}
	uses, operands, err := option.Parse(specs, args)
	if err != nil {
		return nil, bareError(fmt.Sprintf("%s: %v; try %[1]s --help", s.name, err))
	}
	for _, f := range flags {
		if value := os.Getenv(f.env); value != "" && !slices.ContainsFunc(uses, func(use option.Given) bool { return use.Name == f.Long }) {
			if err := f.set(value); err != nil {
				return nil, fmt.Errorf("%s: %w", f.env, err)
			}
		}
	}
	for _, use := range uses {
		f := flags[slices.IndexFunc(flags, func(f flag) bool { return f.Long == use.Name })]
		if f.set == nil {
			return nil, unsupported("option", "--"+f.Long)
		}
		if err := f.set(use.Value); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func (s *session) help(flags []flag, usage string) error {
	s.println(strings.TrimSpace("Usage: " + s.name + " [OPTION]... " + usage))
	s.println("\nThis is xce. These options mean what they do in Slurm:")
	for _, f := range flags {
		if f.set != nil {
			s.println("  " + f.Names() + [...]string{option.Required: "=VALUE", option.Optional: "[=VALUE]"}[f.Value])
		}
	}
	return errDone
}

func noOperands(operands []string) error {
	if len(operands) > 0 {
		return fmt.Errorf("unexpected argument %.60q", operands[0])
	}
	return nil
}

// abbreviates reports whether word is a keyword, in any letter case, or at least its first few letters.
func abbreviates(word, keyword string, minLength int) bool {
	return len(word) >= minLength && len(word) <= len(keyword) && strings.EqualFold(word, keyword[:len(word)])
}
