package ulimit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

// Name returns a limit's name as Kinds has it. It takes any letter case, and RLIMIT_ in front.
func Name(typed string) (string, error) {
	name := strings.TrimPrefix(strings.ToLower(typed), "rlimit_")
	known := make([]string, len(Kinds))
	for i, kind := range Kinds {
		known[i] = kind.Name
	}
	if !slices.Contains(known, name) {
		return "", fmt.Errorf("%.40q is not a ulimit%s; there are %s", typed, model.Suggest(name, known), strings.Join(known, ", "))
	}
	return name, nil
}

// Parse reads NAME=VALUE as a user writes it.
func Parse(text string) (model.Ulimit, error) {
	typed, value, found := strings.Cut(text, "=")
	if !found {
		return model.Ulimit{}, fmt.Errorf("%.60q is not NAME=VALUE; write it like nofile=4096 or stack=unlimited", text)
	}
	name, err := Name(strings.TrimSpace(typed))
	if err != nil {
		return model.Ulimit{}, err
	}
	soft, err := parseValue(name, strings.TrimSpace(value))
	if err != nil {
		return model.Ulimit{}, fmt.Errorf("%s: %w", name, err)
	}
	return model.Ulimit{Name: name, Soft: soft, Named: true}, nil
}

func parseValue(name, text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	switch {
	case slices.Contains([]string{"unlimited", "infinity", "-1"}, strings.ToLower(text)): // as the shell, systemd and Docker say it
		return model.Unlimited, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40s is too large; write unlimited", text)
	case name == "cpu" && err == nil:
		return n, nil
	case name == "cpu":
		return parseSeconds(text)
	case strings.Contains(text, ":"):
		return 0, fmt.Errorf("%.40q is more than one value; give the soft limit alone, since the hard one is the host's", text)
	case !isCount(name):
		return parseSize(text)
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a whole number, or unlimited", text)
	}
	return n, nil
}

func isCount(name string) bool { return name == "nofile" || name == "nproc" }

// isBare reports whether text is a number with no unit.
func isBare(text string) bool { return text != "" && strings.Trim(text, "0123456789.") == "" }

func parseSeconds(text string) (uint64, error) {
	if isBare(text) {
		text += "s"
	}
	d, err := units.ParseDuration(text)
	if err == nil && d%time.Second != 0 {
		err = fmt.Errorf("%.40q is not a whole number of seconds", text)
	}
	return uint64(d / time.Second), err
}

// parseSize refuses a bare number, which is kilobytes or blocks to the shell, bytes to Docker and megabytes to --mem.
func parseSize(text string) (uint64, error) {
	if isBare(text) && strings.Trim(text, "0.") != "" {
		return 0, fmt.Errorf("%.20s needs a unit; write %.20[1]sK if it is from the shell's ulimit, or else %.20[1]sB or %.20[1]sM", text)
	}
	size, err := units.ParseSize(text)
	return uint64(size), err
}

// Format writes a limit's value for people.
func Format(name string, soft int64) string {
	switch {
	case soft < 0:
		return "unlimited"
	case isCount(name) || soft == 0:
		return strconv.FormatInt(soft, 10)
	case name == "cpu":
		return strconv.FormatInt(soft, 10) + "s"
	}
	return units.Size(soft)
}

// Values returns limits as the API has them: by name, with -1 for unlimited.
func Values(limits []model.Ulimit) map[string]int64 {
	values := make(map[string]int64, len(limits))
	for _, limit := range limits {
		values[limit.Name] = max(int64(limit.Soft), -1)
	}
	return values
}
