package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"xce/agent/config"
	"xce/cli"
)

func TestDebianVersion(t *testing.T) {
	for version, want := range map[string]string{
		"1.2.3":                          "1.2.3",
		"1.2.3-rc.1":                     "1.2.3~rc.1",
		"0.0.0-20300101000000-abc+dirty": "0.0.0~20300101000000.abc+dirty",
	} {
		if got := debianVersion(version); got != want {
			t.Errorf("%s gives %s, want %s", version, got, want)
		}
	}
}

func TestTextInAPageIsNeverMarkup(t *testing.T) {
	var p roff
	p.put(".B %s\n%s", "--x", ".so a\n.b \\fB 'c'")
	if want := ".B \\-\\-x\n\\&.so a\n\\&.b \\efB \\(aqc\\(aq\n"; p.String() != want {
		t.Errorf("got %q, want %q", &p, want)
	}
}

func TestAPageHasItsOwnAndInheritedFlags(t *testing.T) {
	submit, _, err := cli.Commands().Find([]string{"job", "submit"})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`xce\-job\-submit \- `, `\fB\-\-slots\fR \fIN\fR`, `\-\-addr`, `.BR xce\-job (1)`} {
		if !strings.Contains(string(page(submit)), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestSampleConfigCanBeFilledIn(t *testing.T) {
	path, conf := filepath.Join(t.TempDir(), "agent.yaml"), config.New()
	text := strings.NewReplacer("#name: NAME", "name: w7", "#label: [KEY=VALUE]", "label: [rack=a]").Replace(string(sampleConfig()))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := conf.ReadFile(path); err != nil || conf.Name != "w7" || len(conf.Offer.Labels) != 1 {
		t.Errorf("read %+v: %v", conf, err)
	}
}
