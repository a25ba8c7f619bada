package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/api"
	"xce/cli/slurm/hostlist"
	"xce/fsm/model/zone"
)

const (
	null     = "(null)"
	megabyte = 1 << 20
)

func number[N int | int32 | int64 | uint32](n N) string { return strconv.FormatInt(int64(n), 10) }

func ifElse[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func constant[T any](text string) func(T) string { return func(T) string { return text } }

// formatDuration writes [DAYS-]HH:MM:SS.
func formatDuration(span api.Seconds) string {
	n := int64(max(span, 0))
	text := time.Unix(n, 0).UTC().Format(time.TimeOnly)
	if days := n / 86400; days > 0 {
		return number(days) + "-" + text
	}
	return text
}

// shortDuration writes [[DAYS-]H:]M:SS.
func shortDuration(span api.Seconds) string {
	text := formatDuration(span)
	if span >= 86400 {
		return text
	}
	return strings.TrimPrefix(strings.TrimPrefix(text, "00:"), "0")
}

// cpuDuration writes a short processor time as MM:SS.mmm.
func cpuDuration(span api.Seconds) string {
	if span == 0 || span >= 3600 {
		return formatDuration(span)
	}
	return fmt.Sprintf("%s.%03d", formatDuration(span)[3:], span.Duration().Milliseconds()%1000)
}

func limitOr(limit *api.Seconds, formatValue func(api.Seconds) string, none string) string {
	if limit == nil {
		return none
	}
	return formatValue(*limit)
}

// formatTime writes a time as SLURM_TIME_FORMAT asks.
func (s *session) formatTime(at *time.Time, none string) string {
	if at == nil || at.IsZero() {
		return none
	}
	s.zoneErr = zone.Check()
	t := at.Local()
	switch s.timeFormat {
	case "", "standard":
		return t.Format("2006-01-02T15:04:05")
	case "relative":
		return t.Format(relativeLayout(t, s.now))
	}
	text, _ := strftime(t, s.timeFormat) // it was tried at the start
	return text
}

func relativeLayout(t, now time.Time) string {
	day := func(t time.Time) int64 {
		return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix() / 86400
	}
	switch days := day(t) - day(now); {
	case days == -1:
		return "Ystday 15:04"
	case days == 0:
		return "15:04:05"
	case days == 1:
		return "Tomorr 15:04"
	case days < -365 || days > 365:
		return "2 Jan 2006"
	case days < -1 || days > 6:
		return "2 Jan 15:04"
	}
	return "Mon 15:04"
}

func strftime(t time.Time, format string) (string, error) {
	const codes = "YymdeHIMSpFTDRaAbBzZc"
	layouts := [len(codes)]string{"2006", "06", "01", "02", "_2", "15", "03", "04", "05", "PM", time.DateOnly, time.TimeOnly,
		"01/02/06", "15:04", "Mon", "Monday", "Jan", "January", "-0700", "MST", time.ANSIC}
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(format, "%")
		if out.WriteString(before); rest == "" {
			return out.String(), nil
		}
		switch i := strings.IndexByte(codes, rest[0]); {
		case i >= 0:
			out.WriteString(t.Format(layouts[i]))
		case rest[0] == 's':
			out.WriteString(number(t.Unix()))
		case rest[0] == '%':
			out.WriteByte('%')
		default:
			return "", unsupported("conversion", "%"+rest[:1])
		}
		format = rest[1:]
	}
}

const sizeUnits = "KMGTP"

// sizeIn writes bytes in one of sizeUnits.
func sizeIn(bytes int64, unit byte) string {
	n := float64(bytes) / float64(int64(1)<<(10*(1+strings.IndexByte(sizeUnits, unit))))
	return strconv.FormatFloat(n, 'f', ifElse(n == float64(int64(n)), 0, 2), 64) + string(unit)
}

// size writes bytes in a unit, or in the largest above it that comes out at a whole or a half.
func size(bytes int64, unit byte) string {
	if bytes == 0 {
		return "0"
	}
	i := strings.IndexByte(sizeUnits, unit)
	one := int64(1) << (10 * (i + 1))
	bytes = (bytes + one - 1) / one * one
	for ; i+1 < len(sizeUnits) && bytes >= one<<10 && bytes%(one<<9) == 0; i++ {
		one <<= 10
	}
	return sizeIn(bytes, sizeUnits[i])
}

func memory(bytes int64) string { return size(bytes, 'M') }

// megabytes is memory as --noconvert has it.
func megabytes(bytes int64) string {
	return ifElse(bytes == 0, "0", number((bytes+megabyte-1)/megabyte)+"M")
}

func hostList(hosts []string) string {
	return hostlist.Compress(slices.SortedFunc(slices.Values(hosts), hostlist.Compare))
}

// features writes a host's labels, or those that a job requires.
func features(labels map[string]string, separator string) string {
	var words []string
	for key, value := range labels {
		words = append(words, ifElse(value == "" || value == "true", key, key+"="+value))
	}
	slices.Sort(words)
	return strings.Join(words, separator)
}

// compareText orders runs of digits by their value, so that job 9 comes before job 10.
func compareText(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, "0123456789"), strings.TrimLeft(b, "0123456789")
		n, m := len(a)-len(restA), len(b)-len(restB)
		if n == 0 || m == 0 {
			n, m = 1, 1
		}
		if order := cmp.Or(cmp.Compare(n, m), cmp.Compare(a[:n], b[:m])); order != 0 {
			return order
		}
		a, b = a[n:], b[m:]
	}
	return cmp.Compare(len(a), len(b))
}
