package script

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestDirectives(t *testing.T) {
	got, err := Directives(`#!/bin/sh
# xce job submit --script this.sh
#XCE_JOB_ID names the output
# XCE ------
#XCE --name "two words" # why

##XCE --slots 9
	#XCE	--env='A=#1;x' --output a\ b
echo "#XCE --slots 3"
`, "#XCE")
	want := []Directive{{5, []string{"--name", "two words"}}, {8, []string{"--env=A=#1;x", "--output", "a b"}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestRefusedScripts(t *testing.T) {
	for text, want := range map[string]string{
		"#!/bin/sh\r\ntrue\r\n":       "line 1 has a Windows line end",
		"#!/bin/sh\ntrue\r\n":         "line 2 has a Windows line end",
		"#!/bin/sh\rtrue\r":           "line 1 holds a carriage return",
		"\ufeff#!/bin/sh\n":           "byte-order mark",
		"\xff\xfe#\x00!\x00":          "UTF-16",
		"\x00#\x00!":                  "UTF-16",
		" \n":                         "empty",
		"\n#XCE--slots 2\n":           "line 2: \"#XCE--slots 2\" is a malformed directive",
		"\n#xce --slots 2\n":          "line 2: \"#xce --slots 2\" is a malformed",
		"#xce -slots 2\n":             "malformed",
		"# XCE --slots 2\n":           "malformed",
		"# XCE \u2013slots 2\n":       "malformed",
		"#XCE: --slots 2\n":           "malformed",
		"#XCE\u00a0--slots 2\n":       "malformed",
		"\n\ufeff#XCE --slots 2\n":    "line 2",
		"\ntrue\n#XCE --slots 2\n":    "line 3: this directive follows the first command, on line 2",
		"#XCE --name 'a\n":            "line 1: a ' is not closed",
		"#XCE --hold \\\n --slots 2":  "line 1: a backslash",
		"#XCE --hold\r#XCE --slots 2": "line 1 holds a carriage return",
	} {
		if _, err := Directives(text, "#XCE"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCommands(t *testing.T) {
	const clean = "# jobs\n\nsh -c 'a | b'  \"x\\\"\\y\" '' $HOME *#1 # note\n\ttrue"
	const want = `[["sh" "-c" "a | b" "x\"\\y" "" "$HOME" "*#1"] ["true"]]`
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n"} {
		if got, err := Commands(text, 100); err != nil || fmt.Sprintf("%q", got) != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestRefusedCommands(t *testing.T) {
	for text, want := range map[string]string{
		"true\necho \"a\n":       `line 2: a " is not closed`,
		"true\n\necho a > b\n":   "line 3: no shell reads this line",
		"'' a\n":                 "line 1: the command's name is empty",
		"a\rb\r":                 "line 1 holds a carriage return",
		"# nothing\n":            "no commands",
		"\xff\xfea\x00":          "UTF-16",
		strings.Repeat("a", 101): "line 1 is longer",
	} {
		if _, err := Commands(text, 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
