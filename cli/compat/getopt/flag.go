package getopt

import (
	"fmt"
	"os"
	"slices"
)

// Flag is an option that sets a Go variable. It is for commands that, unlike sbatch, read no options from a script.
type Flag struct {
	Spec
	Set    func(value string) error
	envVar string
}

// Func makes a flag that calls set. See SpecOf for the syntax of spelling.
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
func (f Flag) Env(envVar string) Flag {
	f.envVar = envVar
	return f
}

// Apply sets flags from their environment variables, and then from the options that Parse found.
func Apply(flags []Flag, given []Given) error {
	for _, f := range flags {
		if value := os.Getenv(f.envVar); value != "" && !slices.ContainsFunc(given, func(parsed Given) bool { return parsed.Name == f.Long }) {
			if err := f.Set(value); err != nil {
				return fmt.Errorf("%s: %w", f.envVar, err)
			}
		}
	}
	for _, parsed := range given {
		if err := flags[slices.IndexFunc(flags, func(f Flag) bool { return f.Long == parsed.Name })].Set(parsed.Value); err != nil {
			return err
		}
	}
	return nil
}
