package script

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"xce/cli/render"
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
		"#XCE # --slots 2\n":          "line 1: the directive holds no option",
		"#XCE --name 'a\n":            "line 1: a ' is not closed",
		"#XCE --hold \\\n --slots 2":  "line 1: a backslash",
		"#XCE --name \u201ca\u201d\n": "line 1: it has a no-break space or a curly quote",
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

func TestSlurmDirectives(t *testing.T) {
	got, err := SlurmDirectives(`#!/bin/sh
#SBATCH -J "a #b" -c 2# the job's
 #SBATCH -J indented
##SBATCH -J off
#SBATCH--comment='it\'s'
true
#SBATCH -J late
`)
	want := []Directive{{2, []string{"-J", "a #b", "-c", "2"}}, {5, []string{"--comment=it's"}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestHereLeavesOutSecrets(t *testing.T) {
	for _, name := range []string{"KEPT", "XCE_TOKEN", "XCE_CREDENTIAL", "DERIVED:"} {
		t.Setenv(name, "{marked}")
	}
	command, err := LocalCommand(nil, "/a/b/..")
	marked := slices.DeleteFunc(command.Env, func(entry string) bool { return !strings.HasSuffix(entry, "{marked}") })
	if err != nil || command.Dir != "/a" || !slices.Equal(marked, []string{"KEPT={marked}"}) {
		t.Errorf("got %q in %s, %v", marked, command.Dir, err)
	}
}

// Whatever words a line gives, it gives them again once each byte is escaped and, by the shell's rules, once they are quoted.
func FuzzSplit(f *testing.F) {
	f.Add(`a "b \" c" 'd\' '' e\ f#g # h`)
	f.Add("-J \u201cx\u201d | y")
	f.Fuzz(func(t *testing.T, line string) {
		for _, rules := range []syntax{commandLine, xceDirective, slurmDirective} {
			words, err := split(line, rules)
			if err != nil {
				continue
			}
			var escaped []byte
			for _, word := range words {
				for _, c := range []byte(word) {
					escaped = append(escaped, '\\', c)
				}
				escaped = append(escaped, "'' "...)
			}
			spellings := []string{string(escaped)}
			if rules == commandLine {
				spellings = append(spellings, render.ShellJoin(words))
			}
			for _, spelling := range spellings {
				if again, err := split(spelling, rules); err != nil || !slices.Equal(again, words) {
					t.Errorf("rules %d: %q gives %q, but %q gives %q, %v", rules, line, words, spelling, again, err)
				}
			}
		}
	})
}

// A comment that is put on top moves every directive down a line, and changes no command.
func FuzzFiles(f *testing.F) {
	f.Add("#!/bin/sh\n#XCE --name 'a b'\n#SBATCH -c2 # two\n\ntrue\n")
	f.Add("# XCE --hold\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		const comment = "# remark\n"
		for _, read := range []func(string) ([]Directive, error){SlurmDirectives, func(text string) ([]Directive, error) { return Directives(text, "#XCE") }} {
			want, err := read(text)
			for i := range want {
				want[i].Line++
			}
			if got, gotErr := read(comment + text); err == nil && (gotErr != nil || !reflect.DeepEqual(got, want)) {
				t.Errorf("%q: got %v, %v; want %v", text, got, gotErr, want)
			}
		}
		want, err := Commands(text, 100)
		if got, gotErr := Commands(comment+text, 100); err == nil && (gotErr != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("%q: got %q, %v; want %q", text, got, gotErr, want)
		}
	})
}
