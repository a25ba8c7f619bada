package option

import (
	"testing"
	"time"
)

func TestTimesAtAChangeOfTheClocksAreAsForMktime(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"America/New_York", "2030-03-10T02:30", "03-10 03:30 EDT"},
		{"Europe/Berlin", "2030-03-31T02:30", "03-31 03:30 CEST"},
		{"Europe/Berlin", "2030-10-27T02:30", "10-27 02:30 CEST"},
		{"America/Havana", "2030-03-10", "03-10 01:00 CDT"}, // a day with no midnight
	} {
		location, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Skip("this host has no zone files")
		}
		at, err := ParseTime(c.text, time.Date(2030, 1, 1, 0, 0, 0, 0, location), false)
		if got := at.Format("01-02 15:04 MST"); err != nil || got != c.want {
			t.Errorf("%s in %s: got %s, %v; want %s", c.text, c.zone, got, err, c.want)
		}
	}
}
