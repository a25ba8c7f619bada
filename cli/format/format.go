// Package format turns values into text for tables and pages. An absent value gives "", which a page leaves out.
package format

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/api"
	"xce/fsm/model/units"
)

// Time writes a time in the local zone.
func Time(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// Elapsed writes a measured time, rounded to the second from ten seconds up.
func Elapsed(s api.Seconds) string {
	switch {
	case s <= 0:
		return ""
	case s < 10:
		return strconv.FormatFloat(float64(s), 'f', 2, 64) + "s"
	}
	return units.Duration(s.Duration().Round(time.Second))
}

// TimeLimit writes a time limit.
func TimeLimit(s *api.Seconds) string {
	if s == nil {
		return ""
	}
	return units.Duration(s.Duration())
}

// Size writes a number of bytes with a unit.
func Size(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return units.Size(bytes)
}

// Count writes a number other than 0.
func Count[N int32 | int64 | uint32](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// Yes writes "yes" for true.
func Yes(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

func formatMap[V any](entries map[string]V, format func(key string, value V) string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		parts = append(parts, key+"="+format(key, entries[key]))
	}
	return strings.Join(parts, ", ")
}

// Labels writes "a=x, b=y".
func Labels(labels map[string]string) string {
	return formatMap(labels, func(_, value string) string { return value })
}

// Amounts writes "gpu=1, mem=4G".
func Amounts(amounts map[string]int64) string { return formatMap(amounts, units.Quantity) }

// Lists writes "a=x,y, b=z".
func Lists(lists map[string][]string) string {
	return formatMap(lists, func(_ string, items []string) string { return strings.Join(items, ",") })
}

// Progress writes "3/10 done, 1 failed, 2 running".
func Progress(counts api.Counts) string {
	text := fmt.Sprintf("%d/%d done", counts.Done, counts.Total)
	for _, part := range []struct {
		n    int64
		name string
	}{{counts.Failed, "failed"}, {counts.Running, "running"}, {counts.Suspended, "suspended"}, {counts.Held, "held"}} {
		if part.n > 0 {
			text += fmt.Sprintf(", %d %s", part.n, part.name)
		}
	}
	return text
}

// ExitReason describes why a job ended as EXIT.
func ExitReason(job api.Job) string {
	text := fmt.Sprintf("job %s ended as %s: %s", job.ID, job.State, job.Reason)
	if job.KilledBy != "" { // Detail says who killed it
		text, job.Detail = text+" "+job.Detail, ""
	}
	if job.ExitCode != nil && *job.ExitCode != 0 {
		text += fmt.Sprintf(", exit code %d", *job.ExitCode)
	}
	if job.Detail != "" {
		text += ": " + job.Detail
	}
	return text
}

// Plural writes "1 job" or "2 jobs".
func Plural[N int | int32 | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// OnlyIf returns text if the condition holds.
func OnlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// LocalizeTimes rewrites the UTC times in a message from the cluster as local times.
func LocalizeTimes(sentence string) string {
	words := strings.Split(sentence, " ")
	for i, word := range words {
		bare := strings.TrimRight(word, ",;:)")
		if t, err := time.Parse("2006-01-02T15:04:05Z", bare); err == nil {
			words[i] = t.Local().Format(time.RFC3339) + word[len(bare):]
		}
	}
	return strings.Join(words, " ")
}

// Hosts writes a list of hosts, shortened if it is long.
func Hosts(hosts []string) string {
	const shown = 2
	if len(hosts) > shown+1 {
		return fmt.Sprintf("%s,+%d", strings.Join(hosts[:shown], ","), len(hosts)-shown)
	}
	return strings.Join(hosts, ",")
}
