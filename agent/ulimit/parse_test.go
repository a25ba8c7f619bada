package ulimit

import (
	"strings"
	"testing"

	"xce/fsm/model"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]model.Ulimit{
		"nofile=4096": {Name: "nofile", Soft: 4096}, "NPROC = 010": {Name: "nproc", Soft: 10},
		"stack=64M": {Name: "stack", Soft: 64 << 20}, "RLIMIT_AS=1.5 GiB": {Name: "as", Soft: 3 << 29},
		"core=0": {Name: "core"}, "fsize=512b": {Name: "fsize", Soft: 512}, "data=65536k": {Name: "data", Soft: 64 << 20},
		"Stack=Unlimited": {Name: "stack", Soft: model.Unlimited}, "memlock=-1": {Name: "memlock", Soft: model.Unlimited},
		"cpu=90": {Name: "cpu", Soft: 90}, "cpu=90.0": {Name: "cpu", Soft: 90}, "cpu=1h": {Name: "cpu", Soft: 3600}, "cpu=01:30": {Name: "cpu", Soft: 90},
	} {
		want.Named = true
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q is %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, words := range map[string]string{
		"stack":                      "is not NAME=VALUE",
		"nofiles=1":                  `did you mean "nofile"`,
		"=1":                         "there are as, core,",
		"stack=65536":                "write 65536K if it is from the shell's ulimit, or else 65536B or 65536M",
		"core=0.5":                   "needs a unit",
		"stack=":                     "is not a size",
		"stack=-8M":                  "is not a size",
		"nofile=64k":                 "is not a whole number",
		"nofile=-2":                  "is not a whole number",
		"nofile=1024:2048":           "the soft limit alone",
		"nproc=99999999999999999999": "too large",
		"cpu=1.5":                    "whole number of seconds",
		"cpu=soon":                   "is not a duration",
	} {
		if got, err := Parse(text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q is %+v, %v; want an error with %q", text, got, err, words)
		}
	}
}
