package getopt

import (
	"fmt"
	"os"
	"slices"
)

// Flag is an option that is bound to a variable of the program, for a command that reads no directives.
type Flag struct {
	Spec
	Set      func(value string) error
	variable string
}

// Func makes a flag from a spelling, as SpecOf reads it.
func Func(spelling string, set func(value string) error) Flag {
	return Flag{Spec: SpecOf(spelling), Set: set}
}

// Bool is a flag without a value.
func Bool(names string, on *bool) Flag {
	return Func(names, func(string) error { *on = true; return nil })
}

// String is a flag with a value.
func String(names string, into *string) Flag {
	return Func(names+"=", func(value string) error { *into = value; return nil })
}

// Env names an environment variable that sets the flag, unless the command line does.
func (f Flag) Env(variable string) Flag {
	f.variable = variable
	return f
}

// Apply sets flags from their variables, and then from the options that Parse found.
func Apply(flags []Flag, given []Given) error {
	for _, f := range flags {
		if value := os.Getenv(f.variable); value != "" && !slices.ContainsFunc(given, func(use Given) bool { return use.Name == f.Long }) {
			if err := f.Set(value); err != nil {
				return fmt.Errorf("%s: %w", f.variable, err)
			}
		}
	}
	for _, use := range given {
		if err := flags[slices.IndexFunc(flags, func(f Flag) bool { return f.Long == use.Name })].Set(use.Value); err != nil {
			return err
		}
	}
	return nil
}
