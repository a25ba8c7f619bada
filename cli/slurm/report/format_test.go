package report

import (
	"strings"
	"testing"
	"time"

	"xce/cli/compat"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.Local)

func TestTimeFormats(t *testing.T) {
	for format, want := range map[string]string{"": "2030-01-30T10:00:00", "relative": "Ystday 10:00", "%d/%m %T%%": "30/01 10:00:00%"} {
		if got := (&Session{Process: &compat.Process{Now: noon}, timeFormat: format}).Time(new(noon.Add(-26*time.Hour)), ""); got != want {
			t.Errorf("%q gives %s, want %s", format, got, want)
		}
	}
}

// Text is never taken for a part of a time, as it would be in one of Go's layouts.
func FuzzStrftime(f *testing.F) {
	f.Add("Jan 2 15:04 100%", "%F %T %s%%")
	f.Fuzz(func(t *testing.T, text, format string) {
		want, wantErr := strftime(noon, format)
		got, err := strftime(noon, strings.ReplaceAll(text, "%", "%%")+format)
		if (err == nil) != (wantErr == nil) || err == nil && got != text+want {
			t.Errorf("got %q, %v; want %q, %v", got, err, text+want, wantErr)
		}
	})
}
