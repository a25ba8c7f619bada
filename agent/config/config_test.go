package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"xce/agent/server/expect"
)

func readConfig(t *testing.T, text string) (Config, error) {
	path := filepath.Join(t.TempDir(), "agent.yaml")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	var config Config
	err := config.ReadFile(path)
	return config, err
}

func TestFileSaysWhatFlagsWould(t *testing.T) {
	var want Config
	for _, flag := range []string{
		"name 007", "slots 8", "mem 1.5g", "join a:1,b:2", "resource gpu=3,", "resource scratch=10", "label rack=1.10", "label ssd=no",
	} {
		name, text, _ := strings.Cut(flag, " ")
		option, err := findOption(name)
		expect.NoError(t, err)
		expect.NoError(t, option.Set(&want, text))
	}
	const common = "name: 007\nslots: 8 # cores\nmem: 1.5 GB\n"
	const maps = common + "join: [a:1, b:2]\nresource: {gpu: [3], scratch: 10}\nlabel:\n  ssd: no\n  rack: 1.10\n"
	for _, text := range []string{
		maps,
		"\ufeff" + strings.ReplaceAll(maps, "\n", "\r\n"),
		"---\n" + maps + "---\n",
		common + "join: a:1, b:2\nresource: ['gpu=3,', scratch=10]\nlabel:\n- rack=1.10\n- ssd: no\n",
	} {
		if got, err := readConfig(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestBadFilesAreRefusedWithTheirLine(t *testing.T) {
	for text, words := range map[string]string{
		"name: a\ndata_dir: /x":      `agent.yaml:2: unknown key "data_dir" (did you mean "data-dir"?)`,
		"\nmem: lots":                `agent.yaml:2: mem: "lots" is not a size`,
		"slots: -1":                  "agent.yaml:1: slots:",
		"slots:":                     "agent.yaml:1: slots: the value is missing",
		"slots: [1, 2]":              "agent.yaml:1: slots: expected one value",
		"slots: 1\nslots: 2":         "agent.yaml:2: slots is given twice",
		"slots:1":                    "agent.yaml:1: expected lines like",
		"label:\n  - a=b\n  - c":     "agent.yaml:3: label:",
		"label: &a [*a]":             "agent.yaml:1: label: expected one value",
		"label:\n\ta: b":             "line 2",
		"name: a\n---\nname: b":      "agent.yaml:2: a second document",
		"bind: 10.0.0.1:99999":       "is not an address",
		"log-level: loud":            "is not one of",
		"resource:\n  slots: 3\n\n ": "agent.yaml:2: resource: slots is not a named resource",
	} {
		_, err := readConfig(t, text)
		expect.ErrorLine(t, err, words)
	}
}

func FuzzReadFile(f *testing.F) {
	f.Add("name: a\nslots: 8\njoin: [a:1, b]\nresource: {gpu: [0, 2]}\nlabel:\n- rack=a\n")
	f.Add("http: :80\nhttp-url: https://x\nhook-timeout: 1m\nbind: '[::1]:7'\n")
	f.Add("label: &a [*a]\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := readConfig(t, text)
		if err != nil {
			expect.ErrorLine(t, err, "agent.yaml")
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		if got, err := readConfig(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")); err != nil || !reflect.DeepEqual(got, config) {
			t.Errorf("saved on Windows it gives %+v, %v; want %+v", got, err, config)
		}
	})
}
