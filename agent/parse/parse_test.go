package parse

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTimes(t *testing.T) {
	local := func(day, hour, minute int) time.Time { return time.Date(2030, 1, day, hour, minute, 0, 0, time.Local) }
	now := local(10, 12, 0)
	for _, c := range []struct {
		parse func(string, time.Time) (time.Time, error)
		text  string
		want  time.Time // zero if it is refused
	}{
		{Begin, "+90m", local(10, 13, 30)},
		{Begin, "now", now},
		{Begin, "18:00", local(10, 18, 0)},
		{Begin, "09:30:00", local(11, 9, 30)},
		{Begin, "2030-01-31", local(31, 0, 0)},
		{Begin, "2030-01-31 18:05", local(31, 18, 5)},
		{Begin, "2030-01-31T18:00:00+02:00", time.Date(2030, 1, 31, 16, 0, 0, 0, time.UTC)},
		{Begin, "01/02/2030", time.Time{}},
		{Begin, "9999-01-01", time.Time{}},
		{Begin, "2h", time.Time{}},
		{Since, "2d", local(8, 12, 0)},
		{Since, "2030-01-02", local(2, 0, 0)},
		{Since, "2030", time.Time{}},
		{Since, "09:00", time.Time{}},
	} {
		if got, err := c.parse(c.text, now); !got.Equal(c.want) || (err != nil) != c.want.IsZero() {
			t.Errorf("%q: got %v, %v; want %v", c.text, got, err, c.want)
		}
	}
}

func TestTimesWithZonesAndChangesOfTheClocks(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Skip("this host has no zone files")
	}
	now := time.Date(2030, 3, 30, 12, 0, 0, 0, berlin)
	for text, want := range map[string]string{
		"2030-01-31 18:00:00 CET":  "01-31 17:00", // as job show prints it
		"2030-01-31 18:00 utc":     "01-31 18:00",
		"2030-01-31 18:00 -03":     "01-31 21:00",
		"2030-01-31T18:00:00+0530": "01-31 12:30",
		"2030-10-27 02:30 CEST":    "10-27 00:30",
		"2030-10-27 02:30 CET":     "10-27 01:30",
		"03:30":                    "03-31 01:30",
		"23:30-12:00":              "03-30 11:30",
		"2030-10-27T02:30":         "comes twice, since the clocks go back then; write 2030-10-27T02:30:00+02:00 or 2030-10-27T02:30:00+01:00",
		"2030-03-31T02:30":         "does not exist",
		"02:30":                    "does not exist",
		"2030-07-31 18:00 CET":     "is CEST at that time, not CET",
		"2030-01-31 18:00 PST":     "not PST",
		"18:00 PST":                "not PST",
		"2030-01-31 06:00 PM":      "not a time",
		"2030-01-31-05":            "not a time",
	} {
		at, err := Begin(text, now)
		if got := fmt.Sprint(at.UTC().Format("01-02 15:04 "), err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestSignals(t *testing.T) {
	for text, want := range map[string]int32{"TERM": 15, "sigint": 2, "Hup": 1, "9": 9, "64": 64, "0": 0, "65": 0, "SIG": 0, "": 0} {
		if got, err := Signal(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for _, text := range []string{"+90m", "now+1-0", "18:00", "2030-01-31 18:05", "2030-01-31T18:00:00.5+02:00", "7d", "1600-01-01"} {
		f.Add(text)
	}
	now := time.Date(2030, 1, 10, 12, 0, 0, 0, time.Local)
	f.Fuzz(func(t *testing.T, text string) {
		_, undated := parseTime(text, time.Local)
		for side, parse := range map[int]func(string, time.Time) (time.Time, error){1: Begin, -1: Since} {
			at, err := parse(text, now)
			if err != nil {
				continue
			}
			if back, err := parse(at.UTC().Format(time.RFC3339Nano), now); err != nil || !back.Equal(at) {
				t.Errorf("%q is %v, which reads back as %v, %v", text, at, back, err)
			}
			if undated != nil && at.Compare(now) == -side {
				t.Errorf("%q is %v, on the wrong side of now", text, at)
			}
		}
	})
}
