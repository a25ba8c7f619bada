package getopt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var specs = []Spec{SpecOf("H|hold"), SpecOf("t|time=LIMIT"), SpecOf("time-min="), SpecOf("k|nice[=N]"), SpecOf("nodelist|nodes=")}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"-Ht5 a -t 6":         "hold time=5 time=6 [a]",
		"--time 5 --time-m=6": "time=5 time-min=6 []",
		"--nice 5 -k -k7":     "nice nice nice=7 [5]",
		"--node=a --nodes b":  "nodelist=a nodelist=b []",
		"--time= - -- -H":     "time [- -H]",
		"-t -H":               "time=-H []",
		"--ti=5":              "option '--ti=5' is ambiguous; possibilities: '--time' '--time-min'",
		"--hold=1":            "option '--hold' doesn't allow an argument",
		"--time":              "option '--time' requires an argument",
		"-Ht":                 "option requires an argument -- 't'",
		"-Hz":                 "invalid option -- 'z'",
		"--what":              "unrecognized option '--what'",
	} {
		given, operands, err := Parse(specs, strings.Fields(line))
		var got string
		for _, option := range given {
			if got += option.Name; option.Value != "" {
				got += "=" + option.Value
			}
			got += " "
		}
		if got += fmt.Sprint(operands); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	if given, command, _ := ParseLeading(specs, []string{"-H", "ls", "-t"}); len(given) != 1 || fmt.Sprint(command) != "[ls -t]" {
		t.Errorf("got %v and the command %v", given, command)
	}
}

// However a command line is abbreviated, it means what it does written in full.
func FuzzParse(f *testing.F) {
	f.Add("-Ht5 a --time-m 6 -k --node= -- -H")
	f.Fuzz(func(t *testing.T, line string) {
		given, operands, err := Parse(specs, strings.Split(line, " "))
		if err != nil {
			return
		}
		var full []string
		for _, use := range given {
			if use.Name == "hold" {
				full = append(full, "--hold")
			} else {
				full = append(full, "--"+use.Name+"="+use.Value)
			}
		}
		again, rest, err := Parse(specs, slices.Concat(full, []string{"--"}, operands))
		if err != nil || !slices.Equal(again, given) || !slices.Equal(rest, operands) {
			t.Errorf("%q gives %q %q, but %q gives %q %q, %v", line, given, operands, full, again, rest, err)
		}
	})
}
