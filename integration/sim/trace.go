package sim

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// logf adds a line to the trace.
func (sim *simulation) logf(who, format string, args ...any) {
	if sim.trace != nil {
		fmt.Fprintf(sim.trace, "%9.4f %-7s %s\n", sim.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func forDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return " for " + d.Round(time.Millisecond).String()
}

// compact prints a value without its empty fields.
type compact struct{ value any }

func (b compact) String() string {
	if once, ok := b.value.(*state.Once); ok {
		return fmt.Sprintf("request %x by %s: %s", once.ID[6:8], once.By.Name, compact{once.Command})
	}
	return reflect.Indirect(reflect.ValueOf(b.value)).Type().Name() + describe(reflect.ValueOf(b.value))
}

func describe(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case model.Amount:
		return fmt.Sprintf("%s=%d", value.Name, value.N)
	case model.Ref:
		return fmt.Sprintf("%d.%d", value.Job, value.Elem)
	case model.Time:
		return fmt.Sprintf("%.4f", value.Sub(epoch).Seconds())
	case model.Outcome:
		return outcomeNames[value]
	case model.Phase:
		return [...]string{model.Starting: "starting", model.Running: "running", model.Ended: "ended"}[value]
	case fmt.Stringer:
		return value.String()
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return describe(v.Elem())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, describe(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				parts = append(parts, field.Name+":"+describe(value))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v)
}

var outcomeNames = [...]string{
	model.Exited: "exited", model.TimedOut: "timed out", model.OverMemory: "over memory", model.JobFault: "unlaunched",
	model.HostFault: "host fault", model.CanceledBeforeStart: "cancelled before its start", model.Lost: "lost",
}

func (t stats) add(other stats) {
	for name, n := range other.faults {
		t.faults[name] += n
	}
	for name, n := range other.seen {
		t.seen[name] += n
	}
}

func (t stats) totalFaults() (total int) {
	for _, n := range t.faults {
		total += n
	}
	return total
}

func (t stats) String() string {
	var text strings.Builder
	list := func(counts map[string]int) {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&text, "%12d  %s\n", counts[name], name)
		}
	}
	fmt.Fprintf(&text, "%d faults:\n", t.totalFaults())
	list(t.faults)
	text.WriteString("under which there were:\n")
	list(t.seen)
	return text.String()
}
