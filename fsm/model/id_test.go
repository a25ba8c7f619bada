package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTargets(t *testing.T) {
	array := must(ParseArray("1-9:2"))
	for _, c := range []struct {
		text, printed string
		indexes       []int32
	}{
		{"17", "17", []int32{1, 3, 5, 7, 9}},
		{"17_3", "17_3", []int32{3}},
		{"17_4", "17_4", nil},
		{"17_[3]", "17_3", []int32{3}},
		{"17_[1-5,9]", "17_[1-5,9]", []int32{1, 3, 5, 9}},
		{"17_7-20", "17_[7-20]", []int32{7, 9}},
	} {
		target, err := ParseTarget(c.text)
		if got := indexesOf(array, target.In(array)); err != nil || target.String() != c.printed || !slices.Equal(got, c.indexes) {
			t.Errorf("%q: got %v, indexes %v, %v", c.text, target, got, err)
		}
		if inPlainJob := target.In(nil); inPlainJob.Has(0) != (c.text == "17") {
			t.Errorf("%q names %v of a plain job", c.text, inPlainJob)
		}
	}
}

func TestParseTargetRefuses(t *testing.T) {
	for _, text := range []string{"", "x", "-1", "+1", "1.5", "_3", "17_", "17_x", "17_3_4", "17_[]", "17_[5-1]", "17_[1", "17_1]", "9223372036854775808"} {
		if got, err := ParseTarget(text); err == nil || !strings.Contains(err.Error(), "is not a job id") {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestParseDependencies(t *testing.T) {
	for text, want := range map[string]string{
		"ok:1": "[ok:1]", "fail:2": "[fail:2]", "any:3": "[any:3]", "start:4": "[start:4]", "each:5": "[each:5]",
		"ok:17:18_3":        "[ok:17 ok:18_3]",
		"ok:17_[1-9:2]:18":  "[ok:17_[1-9:2] ok:18]",
		"ok:17_[1,3,5,7,9]": "[ok:17_[1-9:2]]",
	} {
		if got, err := ParseDependencies(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "17", "ok", "ok:", "ok:x", "ok:1:", "done:1", "ok:1_[2:3"} {
		if got, err := ParseDependencies(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func FuzzParseDependencies(f *testing.F) {
	for _, text := range []string{"ok:17", "each:17:18_3", "any:17_[1,3,5]", "fail:17_[1-20%2]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dependencies, _ := ParseDependencies(text)
		for _, d := range dependencies {
			back, err := ParseDependencies(d.String())
			if err != nil || len(back) != 1 || back[0].When != d.When || back[0].On.Job != d.On.Job || back[0].On.Indexes.Size() != d.On.Indexes.Size() {
				t.Errorf("%v read back as %v, %v", d, back, err)
			}
		}
	})
}
