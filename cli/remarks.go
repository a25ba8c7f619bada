package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"xce/fsm/model/units"
)

// What a flag takes is told by the word that stands for its value in its help, so that a new flag gets these remarks too.

// remark prints remarksOn's notes, each after a prefix.
func (a *app) remark(prefix string, flags, winner *pflag.FlagSet) {
	readings, repeats := remarksOn(flags, winner)
	for _, reading := range readings {
		a.doubtf("%s%s", prefix, reading)
	}
	for _, repeat := range repeats {
		a.remindf("%s%s", prefix, repeat)
	}
}

// remarksOn says how ambiguous values were read, and which flags were repeated so that a value was lost.
// It skips a value that the same flag of winner, which may be nil, replaces.
func remarksOn(flags, winner *pflag.FlagSet) (readings, repeats []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		v, ok := flag.Value.(*value)
		if !ok || len(v.given) == 0 {
			return
		}
		counting := v.given[len(v.given)-1:]
		if strings.Contains(placeholder(flag), "=") {
			counting = v.given
		} else if winner != nil && winner.Changed(flag.Name) {
			counting = nil
		}
		for _, text := range counting {
			if remark := readingOf(flag, text); remark != "" {
				readings = append(readings, "--"+remark)
			}
		}
		if v.addsUp {
			return
		}
		last := map[string]string{}
		for _, s := range settingsOf(flag) {
			remark := s.name(flag) + " is given more than once, and only the last counts"
			if earlier, repeated := last[s.key]; repeated && earlier != s.value && !slices.Contains(repeats, remark) {
				repeats = append(repeats, remark)
			}
			last[s.key] = s.value
		}
	})
	return readings, repeats
}

func placeholder(flag *pflag.Flag) string {
	word, _ := pflag.UnquoteUsage(flag)
	return word
}

// readingOf says how a flag takes a text, if that is in doubt.
func readingOf(flag *pflag.Flag, text string) string {
	if flag.Name == "time" && isNumber(text) { // minutes, as in Slurm and LSF
		return ""
	}
	meaning := meaningOf(placeholder(flag), text)
	if key, _, keyed := strings.Cut(text, "="); keyed { // a variable may hold a secret
		text = key + "=..."
	}
	return onlyIf(meaning != "", flag.Name+" "+text+" means "+meaning)
}

// meaningOf spells out, above all, a size or a duration that has no unit, since other schedulers have other defaults.
func meaningOf(kind, text string) string {
	switch kind {
	case "SIGNAL@DURATION":
		_, text, _ = strings.Cut(text, "@")
		return durationReading(text)
	case "TIME":
		if delay, relative := cutDelay(text); relative {
			return durationReading(delay)
		}
		return monthsReading(text)
	case "KEY=VALUE":
		// Unlike sbatch's --export, these take no list. In OPTS=a=1,b=2 nobody meant one.
		_, value, _ := strings.Cut(text, "=")
		if first, rest, _ := strings.Cut(value, ","); !strings.ContainsAny(first, "= ") && strings.Contains(rest, "=") {
			return "one value, commas and all; repeat the flag for each key"
		}
	case "DURATION":
		return durationReading(text)
	case "SIZE":
		// So few were likely meant as gigabytes, and so many as kilobytes or bytes.
		if bytes, err := units.ParseSize(text); err == nil && isNumber(text) && (bytes > 0 && bytes < 100<<20 || bytes >= 1_000_000<<20) {
			return fmt.Sprintf("%s megabytes; write %[1]sM, or another unit, to say so", strings.TrimSpace(text))
		}
	}
	return ""
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789. ") == "" }

func durationReading(text string) string {
	text = strings.TrimSpace(text)
	if d, err := units.ParseDuration(text); err != nil || d == 0 || strings.Trim(text, "0123456789.:") != "" || strings.Count(text, ":") > 1 {
		return monthsReading(text)
	}
	minutes, seconds, parted := strings.Cut(text, ":")
	if !parted {
		return fmt.Sprintf("%s; write %sm, or another unit, to say so", counted(text, "minute"), text)
	}
	var parts []string
	for i, number := range []string{minutes, seconds} {
		if number = strings.TrimLeft(number, "0"); number != "" {
			parts = append(parts, counted(number, []string{"minute", "second"}[i]))
		}
	}
	return fmt.Sprintf("%s; for hours and minutes write %s:00", strings.Join(parts, " and "), text)
}

func counted(number, unit string) string { return number + " " + unit + onlyIf(number != "1", "s") }

// monthsReading is for those to whom a capital M is a month, as it is to systemd.
func monthsReading(text string) string {
	number, found := strings.CutSuffix(text, "M")
	return onlyIf(found && strings.Trim(number, "0123456789") == "", counted(number, "minute")+"; write months as days")
}

// setting is a value of a flag, with its key if the flag has a value for each key.
type setting struct{ key, value string }

func (s setting) name(flag *pflag.Flag) string {
	return strings.TrimSpace("--" + flag.Name + " " + s.key)
}

func settingsOf(flag *pflag.Flag) (settings []setting) {
	kind := placeholder(flag)
	for _, text := range givenValues(flag) {
		items := []string{text}
		if strings.HasPrefix(kind, "NAME=") || strings.HasSuffix(kind, ",...") {
			items = strings.Split(text, ",")
		}
		for _, item := range items {
			key, value, keyed := strings.Cut(item, "=")
			switch {
			case !strings.Contains(kind, "="):
				settings = append(settings, setting{value: item})
			case keyed && flag.Name == "ulimit":
				settings = append(settings, setting{strings.ToLower(strings.TrimSpace(key)), value})
			case keyed:
				settings = append(settings, setting{strings.TrimSpace(key), value})
			}
		}
	}
	return settings
}
