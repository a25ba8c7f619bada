package parse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/model/zone"
)

var errNotATime = errors.New("not a time")

// parseTime reads a date with or without a time, which is local unless a zone follows.
func parseTime(text string, local *time.Location) (time.Time, error) {
	instants, err := instantsOf(text, local)
	switch {
	case err != nil:
		return time.Time{}, err
	case len(instants) > 1:
		return time.Time{}, fmt.Errorf("%.40q comes twice, since the clocks go back then; write %s or %s",
			text, instants[0].Format(time.RFC3339), instants[1].Format(time.RFC3339))
	}
	return instants[0], nil
}

// instantsOf returns the one or two moments that a text may mean.
func instantsOf(text string, local *time.Location) (instants []time.Time, err error) {
	wall, hasTimeOfDay, suffix := cutWallClock(text)
	if wall.IsZero() || !model.TimeOf(wall).Wall().Equal(wall) { // outside the range of model.Time
		return nil, errNotATime
	}
	if offset, ok := parseOffset(suffix); ok {
		return []time.Time{wall.Add(-offset)}, nil
	}
	if strings.Trim(suffix, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" || suffix != "" && len(suffix) < 3 {
		return nil, errNotATime
	}
	if err := zone.Check(); err != nil {
		return nil, err
	}
	if !hasTimeOfDay { // a date alone is always valid, even if the clocks skip or repeat its midnight
		return []time.Time{zone.First(wall, local)}, nil
	}
	if instants = zone.Instants(wall, local); len(instants) == 0 {
		return nil, fmt.Errorf("%.40q does not exist, since the clocks go forward then; give another time", text)
	}
	if suffix == "" {
		return instants, nil
	}
	// IST and CST each name several zones, so only the local zone's abbreviations are accepted.
	if i := slices.IndexFunc(instants, func(t time.Time) bool { return strings.EqualFold(t.Format("MST"), suffix) }); i >= 0 {
		return instants[i : i+1], nil
	}
	return nil, fmt.Errorf("the local time zone is %s at that time, not %.10s; for another zone write its offset, as in 2030-01-31T18:00+01:00",
		instants[0].Format("MST"), suffix)
}

// cutWallClock reads a date and any time of day as if they were in UTC, and returns the rest. It gives a zero time if there is no date.
func cutWallClock(text string) (wall time.Time, hasTimeOfDay bool, suffix string) {
	text = strings.ToUpper(strings.TrimSpace(text))
	day, rest := text[:min(len(text), len(time.DateOnly))], text[min(len(text), len(time.DateOnly)):]
	if rest == "" || rest[0] != 'T' && rest[0] != ' ' {
		wall, _ = time.Parse(time.DateOnly, text)
		return wall, false, ""
	}
	suffix = strings.TrimLeft(rest[1:], "0123456789:.,")
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04"} {
		if wall, err := time.Parse(layout, day+" "+strings.TrimSuffix(rest[1:], suffix)); err == nil {
			return wall, true, strings.TrimSpace(suffix)
		}
	}
	return time.Time{}, false, ""
}

func parseOffset(text string) (time.Duration, bool) {
	if text == "UTC" || text == "GMT" {
		return 0, true
	}
	for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.Parse(layout, text); err == nil {
			_, seconds := t.Zone()
			return time.Duration(seconds) * time.Second, true
		}
	}
	return 0, false
}

// CutDelay takes DURATION from +DURATION or now+DURATION.
func CutDelay(text string) (string, bool) {
	return strings.CutPrefix(strings.TrimPrefix(text, "now"), "+")
}

// Begin reads a time, a time of day, which is its next occurrence, or +DURATION.
func Begin(text string, now time.Time) (time.Time, error) {
	if delay, relative := CutDelay(text); relative {
		d, err := units.ParseDuration(delay)
		return now.Add(d), err
	}
	if text == "now" {
		return now, nil
	}
	t, err := parseTime(text, now.Location())
	if errors.Is(err, errNotATime) {
		t, err = nextTimeOfDay(text, now)
	}
	if errors.Is(err, errNotATime) {
		err = fmt.Errorf("%.40q is not a time; write it like 18:00, 2030-01-31T18:00 or +2h", text)
	}
	return t, err
}

func nextTimeOfDay(text string, now time.Time) (time.Time, error) {
	// Start from yesterday, since the text may name a zone whose date is behind the local one.
	for days := -1; days <= 2; days++ {
		dated := time.Date(now.Year(), now.Month(), now.Day()+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) + "T" + text
		instants, err := instantsOf(dated, now.Location())
		if i := slices.IndexFunc(instants, now.Before); i >= 0 {
			return instants[i], nil
		}
		if wall, _, _ := cutWallClock(dated); err != nil && (wall.IsZero() || zone.First(wall, now.Location()).After(now)) {
			return time.Time{}, err
		}
	}
	return time.Time{}, errNotATime
}

// Since reads a time, or how long ago it was.
func Since(text string, now time.Time) (time.Time, error) {
	if t, err := parseTime(text, now.Location()); !errors.Is(err, errNotATime) {
		return t, err
	}
	// Without a unit, 2030-01 would be read as days and hours, and 09:00 as minutes.
	if d, err := units.ParseDuration(text); err == nil && strings.Trim(text, "0123456789.:- ") != "" {
		return now.Add(-d), nil
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time; write it like 2030-01-31, 2030-01-31T18:00, or 7d for that long ago", text)
}

// FromNow binds a parser of relative times to the current time.
func FromNow(parse func(string, time.Time) (time.Time, error)) func(string) (time.Time, error) {
	return func(text string) (time.Time, error) { return parse(text, time.Now()) }
}
