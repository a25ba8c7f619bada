package model

import (
	"fmt"
	"strings"
	"testing"
)

func TestDerive(t *testing.T) {
	facts := TemplateValues{Job: "17", Rank: "0"}
	values, err := facts.Derive([]string{"A:=/{job}/{rank}.x", "B:={job}_{index}", "C:=", "D:={job:4}", "E:={index:4}"})
	if got := fmt.Sprint(values); err != nil || got != "map[A:/17/0.x B: C: D:0017 E:]" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, entry := range []string{"A:={what}", "A:={job", "A:={job:x}", "A:={job:99}", ":=x"} {
		if _, err := facts.Derive([]string{entry}); err == nil {
			t.Errorf("%s was accepted", entry)
		}
	}
}

// A template that is accepted has every word filled in, and keeps the text around them.
func FuzzDerive(f *testing.F) {
	for _, template := range []string{"/tmp/{job}.{rank:4}", "{index}", "a}b", "{job", "{job:99}", ""} {
		f.Add(template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		values, err := (&TemplateValues{Job: "17", Rank: "2"}).Derive([]string{"A:=<" + template + ">"})
		value := values["A"]
		if err != nil || value == "" && strings.Contains(template, "{") {
			return
		}
		head, _, _ := strings.Cut("<"+template, "{")
		if !strings.HasPrefix(value, head) || !strings.HasSuffix(value, ">") || strings.Contains(value, "{") {
			t.Errorf("%q gives %q", template, value)
		}
	})
}
