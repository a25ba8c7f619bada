package zone

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Go reads TZ once, so each case is a process.
func TestMain(m *testing.M) {
	if os.Getenv("ZONE_TEST_CHILD") == "" {
		os.Exit(m.Run())
	}
	SetLocal()
	if err := Check(); err != nil {
		fmt.Print(err)
		return
	}
	const layout = "15:04 MST"
	fmt.Print(time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC).Local().Format(layout), ", ", time.Date(2030, 7, 15, 12, 0, 0, 0, time.UTC).Local().Format(layout))
}

func TestTZMeansWhatItDoesToDate(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "Site")
	// One type, of two hours east, named SIT.
	data := slices.Concat([]byte("TZif"), make([]byte, 16+4*4), []byte{0, 0, 0, 1, 0, 0, 0, 4, 0, 0, 0x1c, 0x20, 0, 0}, []byte("SIT\x00"))
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	const refused = "no such time zone"
	cases := map[string]string{
		"":                               "12:00 UTC, 12:00 UTC",
		"UTC":                            "12:00 UTC, 12:00 UTC",
		"CET-1":                          "13:00 CET, 13:00 CET",
		":CET-1":                         "13:00 CET, 13:00 CET",
		"UTC+3":                          "09:00 UTC, 09:00 UTC",
		"<+0530>-5:30":                   "17:30 +0530, 17:30 +0530",
		"CET-1CEST,M3.5.0,M10.5.0/3":     "13:00 CET, 14:00 CEST",
		"AEST-10AEDT,M10.1.0,M4.1.0/3":   "23:00 AEDT, 22:00 AEST",
		"EST5EDT":                        "07:00 EST, 08:00 EDT",
		file:                             "14:00 SIT, 14:00 SIT",
		":" + file:                       "14:00 SIT, 14:00 SIT",
		"Site":                           "14:00 SIT, 14:00 SIT",
		"Europe/Berln":                   `TZ is "Europe/Berln"`,
		"Mars/Crater1":                   refused,
		"CEST":                           refused,
		"UTC+0100":                       refused,
		"+01:00":                         refused,
		"CET-1CEST,M3.5.0":               refused,
		filepath.Join(dir, "is-missing"): refused,
	}
	if _, err := os.Stat("/usr/share/zoneinfo/Europe/Berlin"); err == nil {
		cases[":Europe/Berlin"], cases["Etc/GMT+3"] = "13:00 CET, 14:00 CEST", "09:00 -03, 09:00 -03"
	}
	for tz, want := range cases {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "ZONE_TEST_CHILD=1", "TZ="+tz, "TZDIR="+dir)
		if got, err := child.Output(); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("TZ=%s: got %q, %v; want %q", tz, got, err, want)
		}
	}
}

func TestTimesAroundAChangeOfTheClocks(t *testing.T) {
	berlin, newYork := fromRule("CET-1CEST,M3.5.0,M10.5.0/3"), fromRule("EST5EDT,M3.2.0,M11.1.0")
	for _, c := range []struct {
		location              *time.Location
		wall, instants, first string
	}{
		{berlin, "2030-03-31 01:59", "01:59 CET", "01:59 CET"},
		{berlin, "2030-03-31 02:30", "", "03:30 CEST"},
		{berlin, "2030-03-31 03:00", "03:00 CEST", "03:00 CEST"},
		{berlin, "2030-10-27 02:30", "02:30 CEST, 02:30 CET", "02:30 CEST"},
		{berlin, "2030-10-27 03:00", "03:00 CET", "03:00 CET"},
		{newYork, "2030-03-10 02:30", "", "03:30 EDT"},
		{newYork, "2030-11-03 01:00", "01:00 EDT, 01:00 EST", "01:00 EDT"},
	} {
		wall, _ := time.Parse("2006-01-02 15:04", c.wall)
		var instants []string
		for _, at := range Instants(wall, c.location) {
			instants = append(instants, at.Format("15:04 MST"))
		}
		if got, first := strings.Join(instants, ", "), First(wall, c.location).Format("15:04 MST"); got != c.instants || first != c.first {
			t.Errorf("%s: got %q and %q, want %q and %q", c.wall, got, first, c.instants, c.first)
		}
	}
}
