package units

import (
	"strings"
	"testing"
	"time"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

var durations = map[string]time.Duration{
	"90s": 90 * second, "1h30m": 90 * minute, "2d": 48 * hour, "1.5d": 36 * hour, "250ms": second / 4,
	"1H 30M": 90 * minute, " 2 d ": 48 * hour, "1d2h3m4s": 26*hour + 3*minute + 4*second,
	"90": 90 * minute, "1.5": 90 * second, "0": 0,
	"05:30": 5*minute + 30*second, "90:00": 90 * minute, "01:30:00": 90 * minute, "100:00:09": 100*hour + 9*second,
	"2-0": 48 * hour, "1-12": 36 * hour, "1-02:03": 26*hour + 3*minute, "1-02:03:04": 26*hour + 3*minute + 4*second,
	"36500d": maxDuration,
}

func TestParseDuration(t *testing.T) {
	for text, want := range durations {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseDurationRefuses(t *testing.T) {
	for want, texts := range map[string][]string{
		"is not a duration": {
			"", "h", "soon", "-5", "-5m", "1h-5m", "1h30", "1 5m", "1,5h", "1.2.3s", "1w",
			":", ":30", "30:", "1::2", "1:2:3:4", "1-", "1-2-3", "1:2-3", "1-2:3:4:5",
		},
		"above the limit": {"36501d", "36500d1s", "999999d", "9999999999h", "99999999999", "99999999-00"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
			}
		}
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", time.Microsecond: "0s", second / 4: "250ms", 90 * second: "1m30s", 90 * minute: "1h30m", 51 * hour: "2d3h", 48*hour + second: "2d1s",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%v: got %s, want %s", d, got, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if back, err := ParseDuration(Duration(d)); d < 0 || back != d.Truncate(time.Millisecond) || err != nil {
			t.Errorf("%v printed as %s, which reads as %v, %v", d, Duration(d), back, err)
		}
	})
}
