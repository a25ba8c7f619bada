package server

import (
	"maps"
	"slices"
	"strings"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

// Limits on what users send, beside those of the api and the model. Lengths are in bytes.
const (
	maxWord         = 256  // a project, a queue, or either side of a label
	maxLine         = 1024 // a job's name, a key or a reason
	maxPath         = 4095
	maxDependencies = 10_000
	maxCopied       = 1_000_000 // dependencies and array ranges, over all the commands of one submit
	maxRetries      = 1000
	maxDuration     = 100 * 365 * 24 * time.Hour
)

func invalid(format string, args ...any) error { return model.Errorf(model.Invalid, format, args...) }

// asInvalid gives the model's plain errors their kind.
func asInvalid(err error) error {
	if err == nil {
		return nil
	}
	return invalid("%v", err)
}

// checkText lets any text through that can be stored and put in a variable.
func checkText(what, text string, most int) error {
	switch {
	case len(text) > most:
		return invalid("%s has %d bytes, which is above the limit of %d", what, len(text), most)
	case strings.ContainsRune(text, 0):
		return invalid("%s cannot hold a NUL byte", what)
	}
	return nil
}

func checkRange(what string, n, least, most int32) error {
	if n < least || n > most {
		return invalid("%s must be from %d to %d, not %d", what, least, most, n)
	}
	return nil
}

func checkLabel(label model.Label) error {
	if label.Key == "" || strings.Contains(label.Key, "=") || len(label.Key) > maxWord || len(label.Value) > maxWord {
		return invalid("%.80q is not a label; write KEY=VALUE, with up to %d bytes on each side", label, maxWord)
	}
	return nil
}

// durationOf never rounds down to 0, which would mean "no limit".
func durationOf(what string, seconds api.Seconds) (time.Duration, error) {
	switch {
	case seconds == 0:
		return 0, nil
	case seconds > 0 && seconds <= api.SecondsOf(maxDuration):
		return max(seconds.Duration(), time.Millisecond), nil
	}
	return 0, invalid("%s must be from 0 to 100 years, not %g seconds", what, seconds)
}

func beginOf(begin *time.Time) (model.Time, error) {
	switch {
	case begin == nil:
		return 0, nil
	case begin.Before(model.Time(0).Wall()) || !begin.Before(model.Never.Wall()):
		return 0, invalid("the time to begin must be from the year 1970 to 2261, not %d", begin.Year())
	}
	return model.TimeOf(*begin), nil
}

// hostsOf and labelsOf put lists in one order, so that equal requests form one class.
func hostsOf(names []string) ([]string, error) {
	for _, name := range names {
		if err := model.CheckName("host", name); err != nil {
			return nil, asInvalid(err)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func labelsOf(pairs map[string]string) (labels []model.Label, err error) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		label := model.Label{Key: key, Value: pairs[key]}
		if err := checkLabel(label); err != nil {
			return nil, err
		}
		labels = append(labels, label)
	}
	return labels, nil
}
