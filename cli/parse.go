package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// parseText refuses the empty value that an unset shell variable gives.
func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("the value is empty")
	}
	return text, nil
}

func anyText(text string) (string, error) { return text, nil }

// atLeast reads whole numbers from least up.
func atLeast[N int32 | int64 | uint32](least N) func(string) (N, error) {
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

// oneOf reads one of some choices, in any letter case.
func oneOf[T ~string](choices ...T) func(string) (T, error) {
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

// listOf reads a comma-separated list.
func listOf[T any](parse func(string) (T, error)) func(string) ([]T, error) {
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

// vetted passes on text that the server will read with the same parser.
func vetted[T any](parse func(string) (T, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		_, err := parse(text)
		return text, err
	}
}

func parsePair(text string) (model.Label, error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return model.Label{}, fmt.Errorf("%.60q is not KEY=VALUE", text)
	}
	return model.Label{Key: key, Value: value}, nil
}

func parseAmount(text string) (model.Amount, error) {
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
	n, err := atLeast[int64](0)(count)
	return model.Amount{Name: name, N: n}, err
}

func parsePositiveDuration(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d < time.Millisecond {
		err = fmt.Errorf("%.40q is too short; it must be at least 1ms", text)
	}
	return d, err
}

// parseTimeLimit reads a duration, or 0 for none.
func parseTimeLimit(text string) (api.Seconds, error) {
	if d, err := units.ParseDuration(text); err != nil || d == 0 {
		return 0, err
	}
	d, err := parsePositiveDuration(text)
	return api.SecondsOf(d), err
}

// parseSignal reads what Slurm's commands do, and has a hint for a name that is mistyped.
func parseSignal(text string) (int32, error) {
	if signal, err := option.ParseSignal(text); err == nil {
		return signal, nil
	}
	var known []string
	for signal := syscall.SIGHUP; signal <= syscall.SIGSYS; signal++ {
		known = append(known, strings.TrimPrefix(unix.SignalName(signal), "SIG"))
	}
	return 0, fmt.Errorf("%.40q is not a signal%s; give a name such as USR1, or a number from 1 to %d",
		text, model.Suggest(strings.TrimPrefix(strings.ToUpper(text), "SIG"), known), model.MaxSignal)
}
