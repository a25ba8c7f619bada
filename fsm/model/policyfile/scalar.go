package policyfile

import (
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

// text returns a scalar as it was typed. The key decides what it means, not
// YAML's guess, so "8" is a count, 007 a name and 01:30:00 a duration.
func (v value) text() string {
	if v.blank() {
		return ""
	}
	if v.node.Kind != yaml.ScalarNode {
		v.failShape("a single value")
	}
	return strings.TrimSpace(v.node.Value)
}

func (v value) boolean() bool {
	switch strings.ToLower(v.text()) {
	case "true", "yes", "y", "on", "1":
		return true
	case "false", "no", "n", "off", "0":
	default:
		v.failShape("true or false")
	}
	return false
}

func (v value) number(least, most int64) int64 {
	// Accept 8.0 as 8, but not 8.000, which in some locales is eight thousand.
	digits := strings.TrimSuffix(strings.ReplaceAll(v.text(), "_", ""), ".0")
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < least || n > most {
		v.fail("%s: %.40q is not a whole number from %d to %d", v.key, v.text(), least, most)
	}
	return n
}

func (v value) size() int64 {
	if v.blank() {
		return 0
	}
	n, err := units.ParseSize(v.text())
	v.check(err)
	return n
}

func (v value) duration(least time.Duration) time.Duration {
	d, err := units.ParseDuration(v.text())
	v.check(err)
	if d < least {
		v.fail("%s: %.40q is too short; give %s or more", v.key, v.text(), units.Duration(least))
	}
	if d%time.Millisecond != 0 {
		v.fail("%s: %.40q is finer than a millisecond; round it", v.key, v.text())
	}
	return d
}

// instant reads a time in RFC 3339, which may have spaces and lack seconds.
func (v value) instant() time.Time {
	const example = "2030-01-31T08:00:00Z or 2030-01-31T08:00:00+01:00"
	text := strings.ToUpper(v.text())
	if !strings.Contains(strings.TrimSuffix(text, "UTC"), "T") {
		text = strings.Replace(text, " ", "T", 1)
	}
	text = strings.NewReplacer(" ", "", "UTC", "Z").Replace(text)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		if _, err := time.Parse(time.DateOnly+clock, text); err == nil {
			v.fail("%s: %.40q is ambiguous without a time zone; write it like %s", v.key, v.text(), example)
		}
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(time.DateOnly+clock+zone, text); err == nil && clock != "" {
				return t
			}
		}
	}
	v.fail("%s: %.40q is not a time; write it like %s", v.key, v.text(), example)
	return time.Time{}
}

// clusterTime converts a time to the cluster's clock, and fails at v's line if the clock cannot hold it.
func (v value) clusterTime(t time.Time) model.Time {
	if year := t.UTC().Year(); year < 1971 || year > 2200 {
		v.fail("%s: the year %d is out of range; give one from 1971 to 2200", v.key, year)
	}
	return model.TimeOf(t)
}
