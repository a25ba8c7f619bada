// Package parse reads the values that users type: numbers, lists, pairs, signals and times.
package parse

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// Text refuses the empty value that an unset shell variable gives.
func Text(text string) (string, error) {
	if text == "" {
		return "", errors.New("the value is empty")
	}
	return text, nil
}

// AnyText accepts any text, even none.
func AnyText(text string) (string, error) { return text, nil }

// AtLeast reads whole numbers from least up.
func AtLeast[N int32 | int64 | uint32](least N) func(string) (N, error) {
	return func(text string) (N, error) {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		switch {
		case errors.Is(err, strconv.ErrSyntax):
			return 0, fmt.Errorf("%.40q is not a whole number", text)
		case n < int64(least):
			return 0, fmt.Errorf("%.40s is too small; it must be at least %d", text, least)
		case err != nil || int64(N(n)) != n:
			return 0, fmt.Errorf("%.40s is too large", text)
		}
		return N(n), nil
	}
}

// OneOf reads one of some choices, in any letter case.
func OneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if names[i] = string(choice); strings.EqualFold(text, names[i]) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("%.40q is not one of %s%s", text, strings.Join(names, ", "), model.Suggest(text, names))
	}
}

// ListOf reads a comma-separated list.
func ListOf[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		var items []T
		for part := range strings.SplitSeq(text, ",") {
			item, err := parse(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	}
}

// OneItem reads a list of exactly one item, in which commas separate nothing.
func OneItem[T any](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) ([]T, error) {
		item, err := parse(text)
		return []T{item}, err
	}
}

// Validated checks a text with a parser and returns it unchanged, for the server to parse again.
func Validated[T any](parse func(string) (T, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		_, err := parse(text)
		return text, err
	}
}

// Pair reads KEY=VALUE.
func Pair(text string) (model.Label, error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return model.Label{}, fmt.Errorf("%.60q is not KEY=VALUE", text)
	}
	return model.Label{Key: key, Value: value}, nil
}

// Amount reads NAME=N, for a resource other than slots and memory.
func Amount(text string) (model.Amount, error) {
	name, count, ok := strings.Cut(text, "=")
	switch {
	case !ok:
		return model.Amount{}, fmt.Errorf("%.60q is not NAME=N; write it like gpu=1", text)
	case name == model.Slots || name == model.Mem:
		return model.Amount{}, fmt.Errorf("ask for %s with --%[1]s", name)
	}
	if err := model.CheckName("resource", name); err != nil {
		return model.Amount{}, err
	}
	n, err := AtLeast[int64](0)(count)
	return model.Amount{Name: name, N: n}, err
}

// PositiveDuration reads a duration of at least 1ms.
func PositiveDuration(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d < time.Millisecond {
		err = fmt.Errorf("%.40q is too short; it must be at least 1ms", text)
	}
	return d, err
}

// TimeLimit reads a duration, or 0 for none.
func TimeLimit(text string) (api.Seconds, error) {
	if d, err := units.ParseDuration(text); err != nil || d == 0 {
		return 0, err
	}
	d, err := PositiveDuration(text)
	return api.SecondsOf(d), err
}

// Signal reads a signal's name or number, and suggests a name for one that is mistyped.
func Signal(text string) (int32, error) {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && n >= 1 && n <= model.MaxSignal {
		return int32(n), nil
	}
	name := strings.TrimPrefix(strings.ToUpper(text), "SIG")
	if signal := unix.SignalNum("SIG" + name); signal != 0 {
		return int32(signal), nil
	}
	var known []string
	for signal := syscall.SIGHUP; signal <= syscall.SIGSYS; signal++ {
		known = append(known, strings.TrimPrefix(unix.SignalName(signal), "SIG"))
	}
	return 0, fmt.Errorf("%.40q is not a signal%s; give a name such as USR1, or a number from 1 to %d",
		text, model.Suggest(name, known), model.MaxSignal)
}
