package hostlist

import (
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                "",
		"a":               "a",
		"a,,b c\nd,":      "a b c d",
		"n[1-3,7],m":      "n1 n2 n3 n7 m",
		"n[08-11]":        "n08 n09 n10 n11",
		"n[9-10],n9":      "n9 n10 n9",
		"r[1-2]n[0-1]-ib": "r1n0-ib r1n1-ib r2n0-ib r2n1-ib",
		"10.0.0.[1, 3]":   "10.0.0.1 10.0.0.3",
	} {
		if got, err := Expand(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %s", list, got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for list, want := range map[string]string{
		"n[1-3":                    "brackets",
		"n1]":                      "brackets",
		"n[]":                      "not a number",
		"n[[1]]":                   "not a number",
		"n[3-1]":                   "rising range",
		"n[a-c]":                   "not a number",
		"n[0-9223372036854775807]": "more than",
		"a[1-999]b[1-999]":         "more than",
		strings.Repeat("n", 300):   "longer than",
	} {
		if _, err := Expand(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%q): %v; want an error with %q", list, err, want)
		}
	}
}

func TestCompress(t *testing.T) {
	for names, want := range map[string]string{
		"":                 "",
		"n1":               "n1",
		"n1 n2 n3 n7 m":    "n[1-3,7],m",
		"n2 n1 n1":         "n[2,1,1]",
		"n08 n09 n10 n011": "n[08-10,011]",
		"n9 n10 n n1 m1":   "n[9-10],n,n1,m1",
	} {
		if got := model.CompressHosts(strings.Fields(names)); got != want {
			t.Errorf("Compress(%s) = %q, want %q", names, got, want)
		}
	}
}

func TestCompareGoesByNumber(t *testing.T) {
	names := strings.Fields("n10 m n2 n n1")
	slices.SortFunc(names, model.CompareHosts)
	if got := model.CompressHosts(names); got != "m,n,n[1-2,10]" {
		t.Errorf("got %s", got)
	}
}

func FuzzExpandUndoesCompress(f *testing.F) {
	f.Add("n[08-11],n7,n011 r1-[9-10]n[0,0],7,8")
	f.Add("n99999999999999999999[7-9],n9223372036854775807,n9223372036854775808")
	f.Fuzz(func(t *testing.T, list string) {
		names, err := Expand(list)
		if err != nil {
			return
		}
		for _, names := range [][]string{names, slices.SortedFunc(slices.Values(names), model.CompareHosts)} {
			if got, err := Expand(model.CompressHosts(names)); err != nil || !slices.Equal(got, names) {
				t.Fatalf("%.200q became %.200q, which gives %d of %d names, %v", list, model.CompressHosts(names), len(got), len(names), err)
			}
		}
	})
}

func TestCounts(t *testing.T) {
	for list, want := range map[string][]int32{"8(x2),4": {8, 8, 4}, "8,4,4": {8, 4, 4}, "2(x9)": {2, 2, 2}, "1,x": {1, 0, 0}} {
		if got := Counts(list, 3); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", list, got)
		}
	}
}
