package job

import (
	"encoding/json"
	"strings"
	"testing"

	"xce/cli/script"
)

// Whatever a directive may say, it means what the same words do on the command line.
func FuzzDirective(f *testing.F) {
	for _, line := range []string{"--slots 2 --mem 4G --hold", "--resource a=1,b=2 --on x --on y", "--warn USR1@5m --time 1-0", "--name"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words, typed := strings.Fields(line), newOptions()
		if typed.parseDirective(words) != nil || typed.Submit.Begin != nil { // that may depend on the clock
			return
		}
		scripted, scriptErr := newOptions().mergeOver([]script.Directive{{Line: 1, Words: words}})
		both, bothErr := typed.mergeOver([]script.Directive{{Line: 1, Words: words}})
		if scriptErr != nil || bothErr != nil {
			t.Fatal(scriptErr, bothErr)
		}
		want, _ := json.Marshal(typed.Submit.Options)
		for _, merged := range []*options{scripted, both} {
			if got, _ := json.Marshal(merged.Submit.Options); string(got) != string(want) {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	})
}
