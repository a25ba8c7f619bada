package arg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"xce/agent/parse"
	"xce/cli/format"
	"xce/fsm/model/units"
)

// The type of a flag's value is read from the placeholder in its help, such as SIZE, so that a new flag gets these notes too.

// Notes says how ambiguous values were read, and which flags were repeated so that a value was lost.
// It does not explain a value that the same flag in the set overriding replaces. That set may be nil.
func Notes(flags, overriding *pflag.FlagSet) (interpretations, repeats []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		v, ok := flag.Value.(*Value)
		if !ok || len(v.given) == 0 {
			return
		}
		effective := v.given[len(v.given)-1:]
		if strings.Contains(placeholder(flag), "=") {
			effective = v.given
		} else if overriding != nil && overriding.Changed(flag.Name) {
			effective = nil
		}
		for _, text := range effective {
			if note := noteOnValue(flag, text); note != "" {
				interpretations = append(interpretations, "--"+note)
			}
		}
		if v.accumulates {
			return
		}
		last := map[string]string{}
		for _, s := range settingsOf(flag) {
			note := s.name(flag) + " is given more than once, and only the last counts"
			if earlier, repeated := last[s.key]; repeated && earlier != s.value && !slices.Contains(repeats, note) {
				repeats = append(repeats, note)
			}
			last[s.key] = s.value
		}
	})
	return interpretations, repeats
}

func placeholder(flag *pflag.Flag) string {
	word, _ := pflag.UnquoteUsage(flag)
	return word
}

// noteOnValue says how a flag's value was read, if it is ambiguous.
func noteOnValue(flag *pflag.Flag, text string) string {
	if flag.Name == "time" && isNumber(text) { // minutes, as in Slurm and LSF
		return ""
	}
	meaning := explainValue(placeholder(flag), text)
	if key, _, keyed := strings.Cut(text, "="); keyed { // a variable may hold a secret
		text = key + "=..."
	}
	return format.OnlyIf(meaning != "", flag.Name+" "+text+" means "+meaning)
}

// explainValue says how an ambiguous value is read. Most are sizes and durations with no unit, for which other schedulers have other defaults.
func explainValue(kind, text string) string {
	switch kind {
	case "SIGNAL@DURATION":
		_, text, _ = strings.Cut(text, "@")
		return explainDuration(text)
	case "TIME":
		if delay, relative := parse.CutDelay(text); relative {
			return explainDuration(delay)
		}
		return explainCapitalM(text)
	case "KEY=VALUE":
		// Unlike sbatch's --export, these flags take no list, so A=1,B=2 gets a note. OPTS=a=1,b=2 is clearly one value, and gets none.
		_, value, _ := strings.Cut(text, "=")
		if first, rest, _ := strings.Cut(value, ","); !strings.ContainsAny(first, "= ") && strings.Contains(rest, "=") {
			return "one value, commas and all; repeat the flag for each key"
		}
	case "DURATION":
		return explainDuration(text)
	case "SIZE":
		// A small number was probably meant as gigabytes, and a huge one as kilobytes or bytes.
		if bytes, err := units.ParseSize(text); err == nil && isNumber(text) && (bytes > 0 && bytes < 100<<20 || bytes >= 1_000_000<<20) {
			return fmt.Sprintf("%s megabytes; write %[1]sM, or another unit, to say so", strings.TrimSpace(text))
		}
	}
	return ""
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789. ") == "" }

func explainDuration(text string) string {
	text = strings.TrimSpace(text)
	if d, err := units.ParseDuration(text); err != nil || d == 0 || strings.Trim(text, "0123456789.:") != "" || strings.Count(text, ":") > 1 {
		return explainCapitalM(text)
	}
	minutes, seconds, hasColon := strings.Cut(text, ":")
	if !hasColon {
		return fmt.Sprintf("%s; write %sm, or another unit, to say so", withUnit(text, "minute"), text)
	}
	var parts []string
	for i, number := range []string{minutes, seconds} {
		if number = strings.TrimLeft(number, "0"); number != "" {
			parts = append(parts, withUnit(number, []string{"minute", "second"}[i]))
		}
	}
	return fmt.Sprintf("%s; for hours and minutes write %s:00", strings.Join(parts, " and "), text)
}

func withUnit(number, unit string) string {
	return number + " " + unit + format.OnlyIf(number != "1", "s")
}

// explainCapitalM covers a duration such as 1M, which systemd reads as a month.
func explainCapitalM(text string) string {
	number, found := strings.CutSuffix(text, "M")
	return format.OnlyIf(found && strings.Trim(number, "0123456789") == "", withUnit(number, "minute")+"; write months as days")
}

// setting is a value of a flag, with its key if the flag has a value for each key.
type setting struct{ key, value string }

func (s setting) name(flag *pflag.Flag) string {
	return strings.TrimSpace("--" + flag.Name + " " + s.key)
}

func settingsOf(flag *pflag.Flag) (settings []setting) {
	kind := placeholder(flag)
	for _, text := range GivenValues(flag) {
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

// NoteOnConfigFile says that a value in the configuration file is overridden by its flag, or else how it was read if it is ambiguous.
func NoteOnConfigFile(flag *pflag.Flag, text string) string {
	if given := GivenValues(flag); len(given) > 0 && !strings.Contains(placeholder(flag), "=") {
		return format.OnlyIf(given[len(given)-1] != text, "the command line overrides its "+flag.Name)
	}
	return noteOnValue(flag, text)
}

// Overridden returns "--flag", or "--flag KEY" for each key, where the flag overriding gives a different value than flag does.
func Overridden(flag, overriding *pflag.Flag) (names []string) {
	newer := settingsOf(overriding)
	for _, old := range settingsOf(flag) {
		sameKey := slices.ContainsFunc(newer, func(s setting) bool { return s.key == old.key })
		if name := old.name(flag); sameKey && !slices.Contains(newer, old) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
