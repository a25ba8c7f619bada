package units

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	day         = 24 * time.Hour
	maxDuration = 100 * 365 * day
)

// ParseDuration reads 90s, 1h30m, 2d, MM:SS, HH:MM:SS or D-HH[:MM[:SS]]. A bare
// number is minutes.
func ParseDuration(text string) (time.Duration, error) {
	var total time.Duration
	rest := withUnits(strings.ToLower(strings.TrimSpace(text)))
	for first := true; first || rest != ""; first = false {
		number, tail := cutNumber(rest)
		tail = strings.TrimSpace(tail)
		after := strings.TrimLeft(tail, "abcdefghijklmnopqrstuvwxyz")
		unit, multiplier := tail[:len(tail)-len(after)], time.Duration(1)
		if unit == "d" {
			unit, multiplier = "h", 24
		}
		_, numberErr := strconv.ParseFloat(number, 64)
		if _, unitErr := time.ParseDuration("1" + unit); numberErr != nil || unitErr != nil {
			return 0, fmt.Errorf("%.40q is not a duration; write it like 90s, 1h30m, 2d or 01:30:00", text)
		}
		part, overflow := time.ParseDuration(number + unit)
		if overflow != nil || part > (maxDuration-total)/multiplier {
			return 0, fmt.Errorf("duration %.40q is above the limit of 100 years", text)
		}
		total, rest = total+part*multiplier, strings.TrimSpace(after)
	}
	return total, nil
}

// withUnits adds units to a spelling that has none: "5" becomes "5m", and "1:30:00" becomes "1h30m00s".
func withUnits(text string) string {
	if strings.Trim(text, "0123456789.:-") != "" {
		return text
	}
	fields := strings.Split(strings.Replace(text, "-", ":", 1), ":")
	units := "ms"
	switch {
	case strings.HasPrefix(text, fields[0]+"-"):
		units = "dhms"
	case strings.Contains(text, "-"):
		return text
	case len(fields) == 3:
		units = "hms"
	}
	if len(fields) > len(units) || slices.Contains(fields, "") {
		return text
	}
	var out strings.Builder
	for i, field := range fields {
		out.WriteString(field + units[i:i+1])
	}
	return out.String()
}

// Duration writes d as "2d3h", "1h30m" or "250ms". ParseDuration reads it back
// to the millisecond.
func Duration(d time.Duration) string {
	var out strings.Builder
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}, {time.Millisecond, "ms"}} {
		if d >= unit.size {
			fmt.Fprintf(&out, "%d%s", d/unit.size, unit.name)
			d %= unit.size
		}
	}
	if out.Len() == 0 {
		return "0s"
	}
	return out.String()
}
