// Package arg binds parsers to flags, checks positional arguments, and explains values that are easily misread.
package arg

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"xce/agent/parse"
	"xce/fsm/model"
)

// Value is a pflag.Value that parses each text that it is given, and records it.
type Value struct {
	set   func(text string) error
	given []string

	mayBeEmpty  bool
	accumulates bool // a repeat adds to the earlier values, and replaces none
}

func (v *Value) Set(text string) error {
	v.given = append(v.given, text)
	if text == "" && v.mayBeEmpty {
		return nil
	}
	return v.set(text)
}

func (v *Value) String() string { return "" }
func (v *Value) Type() string   { return "string" }

// Func returns a flag that calls set with every value. With accumulates, a repeat adds to the earlier values.
func Func(set func(text string) error, accumulates bool) *Value {
	return &Value{set: set, accumulates: accumulates}
}

// Each returns a flag that parses every value and calls use with it.
func Each[T any](read func(string) (T, error), use func(T)) *Value {
	return &Value{set: func(text string) error {
		parsed, err := read(text)
		if err == nil {
			use(parsed)
		}
		return err
	}}
}

// Into returns a flag whose last value counts.
func Into[T any](target *T, read func(string) (T, error)) *Value {
	return Each(read, func(parsed T) { *target = parsed })
}

// IntoOptional is like Into, for a target that is nil until the flag is given.
func IntoOptional[T any](target **T, read func(string) (T, error)) *Value {
	return Each(read, func(parsed T) { *target = &parsed })
}

// Append returns a flag that appends each value to target.
func Append[T any](target *[]T, read func(string) (T, error)) *Value {
	return AppendAll(target, parse.OneItem(read))
}

// AppendList is like Append, for values that are comma-separated lists.
func AppendList[T any](target *[]T, read func(string) (T, error)) *Value {
	return AppendAll(target, parse.ListOf(read))
}

// AppendAll is like Append, for a parser that returns several items.
func AppendAll[T any](target *[]T, read func(string) ([]T, error)) *Value {
	v := Each(read, func(parsed []T) { *target = append(*target, parsed...) })
	v.accumulates = true
	return v
}

// ExplainError rewords an error from pflag so that it says what to do.
func ExplainError(flags *pflag.FlagSet, err error) error {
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

// GivenValues returns the texts that a flag was given, in order.
func GivenValues(flag *pflag.Flag) []string {
	if v, ok := flag.Value.(*Value); ok {
		return v.given
	}
	if flag.Changed {
		return []string{flag.Value.String()}
	}
	return nil
}

// AllowEmpty lets a flag that holds a list take "", which adds nothing to the list.
func AllowEmpty(flag *pflag.Flag) { flag.Value.(*Value).mayBeEmpty = true }
