package model

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestPaths(t *testing.T) {
	for _, test := range []struct {
		output, errors string
		attach         bool
		index          int32
		step, rank     uint32
		want           string
	}{
		{index: -1, want: "/5%j/xce-17.out /5%j/xce-17.out"},
		{index: 3, rank: 2, want: "/5%j/xce-17_3.2.out /5%j/xce-17_3.2.out"},
		{index: -1, step: 1, want: "/5%j/xce-17.step1.0.out /5%j/xce-17.step1.0.out"},
		{index: -1, errors: "/e%a", want: "/5%j/xce-17.out /e0"},
		{index: 4, rank: 1, output: "../%j-%a-%r%%j", want: "/5%j/../17-4-1%j /5%j/../17-4-1%j"},
		{index: -1, rank: 1, output: "o", errors: "e", want: "/5%j/o /5%j/e"},
		{index: -1, attach: true, want: " "},
		{index: -1, attach: true, output: "o", want: "/5%j/o "},
	} {
		launch := Launch{Dir: TextOf("/5%j"), Output: TextOf(test.output), Error: TextOf(test.errors), Attach: test.attach}
		if output, errors := launch.PathsAt(PathValues{Job: 17, Index: test.index, Step: test.step, Rank: test.rank}); output+" "+errors != test.want {
			t.Errorf("%+v: got %q and %q", test, output, errors)
		}
	}
}

func TestCheckPattern(t *testing.T) {
	if err := CheckPattern("%j_%a.%r.100%%x"); err != nil {
		t.Error(err)
	}
	for pattern, culprit := range map[string]string{"%x": `"%x"`, "%j%": `"%"`, "%%%é": `"%é"`} {
		if err := CheckPattern(pattern); err == nil || !strings.Contains(err.Error(), "unknown "+culprit) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

// The check and the expansion agree with a regular expression.
func FuzzPattern(f *testing.F) {
	for _, pattern := range []string{"out/%j_%4a.log", "%h.%n.%s", "100%%j", "%5%%3h", "%123j", "a%"} {
		f.Add(pattern)
	}
	field := regexp.MustCompile(`%\d{0,2}[jarnsh%]`)
	values := map[byte]string{'j': "1", 'a': "2", 'r': "3", 'n': "4", 's': "5", 'h': "w", '%': "%"}
	f.Fuzz(func(t *testing.T, pattern string) {
		err := CheckPattern(pattern)
		if malformed := strings.Contains(field.ReplaceAllString(pattern, ""), "%"); malformed != (err != nil) {
			t.Errorf("%q: got %v", pattern, err)
		}
		want := field.ReplaceAllStringFunc("/"+pattern, func(text string) string {
			letter := text[len(text)-1]
			width, _ := strconv.Atoi(text[1 : len(text)-1])
			if letter == 'h' || letter == '%' {
				width = 0
			}
			return strings.Repeat("0", max(0, width-1)) + values[letter]
		})
		if got := (PathValues{Job: 1, Index: 2, Rank: 3, HostRank: 4, Step: 6, Host: "w"}).Path("", "/"+pattern); err == nil && got != want {
			t.Errorf("%q gives %q, want %q", pattern, got, want)
		}
	})
}
