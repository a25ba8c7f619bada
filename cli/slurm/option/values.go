package option

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/model/zone"
)

// ParseLimit reads a time limit, as M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, and rounds it up to whole
// minutes. It returns 0 for UNLIMITED, INFINITE and -1.
func ParseLimit(text string) (time.Duration, error) {
	if text == "-1" || strings.EqualFold(text, "unlimited") || strings.EqualFold(text, "infinite") {
		return 0, nil
	}
	d, err := units.ParseDuration(text)
	if err != nil || strings.Trim(text, "0123456789:-") != "" {
		return 0, fmt.Errorf("%.40q is not a duration; write MINUTES, HH:MM:SS or DAYS-HH:MM:SS", text)
	}
	return (d + time.Minute - 1).Truncate(time.Minute), nil
}

// ParseSize reads a whole number of megabytes, or of K, M, G or T with or without
// a B. It returns bytes, rounded up to whole megabytes.
func ParseSize(text string) (int64, error) {
	const megabyte = 1 << 20
	unit := strings.ToUpper(strings.TrimLeft(text, "0123456789"))
	bytes, err := units.ParseSize(text)
	if err != nil || unit != "" && (!strings.Contains("KMGT", unit[:1]) || unit[1:] != "" && unit[1:] != "B") {
		return 0, fmt.Errorf("%.40q is not a size; write whole megabytes, or a whole number with K, M, G or T", text)
	}
	return (bytes + megabyte - 1) / megabyte * megabyte, nil
}

// SplitList cuts at the commas that are not between brackets, and leaves out blanks.
func SplitList(list string) []string {
	items := model.SplitIDs(list, ',')
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// ParseInt reads a whole number of up to 32 bits.
func ParseInt[N int32 | int64](text string) (N, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return N(n), nil
}

// ParseTime reads a moment: now[{+|-}COUNT[UNIT]], a date, a time of day, or both.
// A time of day alone means its next occurrence or, if past is set, that time today.
func ParseTime(text string, now time.Time, past bool) (time.Time, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if err := zone.Check(); err != nil && !strings.HasPrefix(lower, "now") {
		return time.Time{}, err
	}
	t, ok := parseTime(lower, now, past)
	if !ok {
		return t, fmt.Errorf("%.40q is not a time; write it like 16:00, 2030-01-31T16:00:00 or now+2hours", text)
	}
	return t, nil
}

func parseTime(text string, now time.Time, past bool) (time.Time, bool) {
	if offset, relative := strings.CutPrefix(text, "now"); relative {
		d, ok := parseOffset(offset)
		return now.Add(d), ok
	}
	if clock, ok := parseClock(text); ok {
		t := onDay(now, clock)
		if !past && t.Before(now) {
			t = onDay(now.AddDate(0, 0, 1), clock)
		}
		return t, true
	}
	// The date is the longest prefix that parses as a date.
	for end := min(len(text), len(time.DateOnly)); end > 0; end-- {
		if day, ok := parseDate(text[:end], now, past); ok {
			if end == len(text) {
				return onDay(day, time.Time{}), true
			}
			clock, ok := parseClock(text[end+1:])
			return onDay(day, clock), ok && strings.Contains("t- ", text[end:end+1])
		}
	}
	return time.Time{}, false
}

// onDay joins a day and a time of day. Like Slurm, it accepts a time that daylight saving skips or repeats, as users give no offset.
func onDay(day, clock time.Time) time.Time {
	return zone.First(time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC), day.Location())
}

func parseOffset(text string) (time.Duration, bool) {
	if text == "" {
		return 0, true
	}
	unit := strings.TrimLeft(text[1:], "0123456789")
	count, err := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 32)
	size := map[string]int64{"": 1, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}[strings.TrimSuffix(unit, "s")]
	const century = 100 * 365 * 86400
	seconds := count * size
	return time.Duration(seconds) * time.Second, err == nil && size > 0 && max(seconds, -seconds) <= century && (text[0] == '+' || text[0] == '-')
}

func parseClock(text string) (time.Time, bool) {
	if named, ok := map[string]string{"midnight": "0:00", "elevenses": "11:00", "noon": "12:00", "fika": "15:00", "teatime": "16:00"}[text]; ok {
		text = named
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04pm", "3:04:05pm"} {
		if clock, err := time.Parse(layout, strings.ReplaceAll(text, " ", "")); err == nil {
			return clock, true
		}
	}
	return time.Time{}, false
}

func parseDate(text string, now time.Time, past bool) (time.Time, bool) {
	switch text {
	case "today":
		return now, true
	case "tomorrow":
		return now.AddDate(0, 0, 1), true
	}
	for _, layout := range []string{time.DateOnly, "01/02/06", "01.02.06", "010206", "01/02", "01.02", "0102"} {
		day, err := time.ParseInLocation(layout+" 15", text+" 12", now.Location()) // midnight may not exist
		if err != nil {
			continue
		}
		if day.Year() == 0 {
			day = day.AddDate(now.Year(), 0, 0)
			if past && onDay(day, time.Time{}).After(now) {
				day = day.AddDate(-1, 0, 0)
			} else if !past && day.Before(onDay(now, time.Time{})) {
				day = day.AddDate(1, 0, 0)
			}
		}
		return day, true
	}
	return time.Time{}, false
}
