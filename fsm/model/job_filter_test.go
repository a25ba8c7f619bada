package model

import "testing"

func TestNameMatcher(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "any", true}, {"regr", "regr", true}, {"regr", "regr1", false},
		{"regr*", "regr", true}, {"regr*", "regr/a.b", true}, {"regr*", "aregr", false}, {"*.sh", "ash", false},
		{"t?", "té", true}, {"t?", "t", false},
		{"a[1-3]", "a2", true}, {"a[1-3]", "a4", false}, {"a[1-3]", "a[1-3]", true}, {"a[!1]", "a2", true}, {"a[!1]", "a1", false},
		{"[]x]", "]", true}, {"[[:digit:]]*", "7up", true}, {"a[*", "a[b", true}, {"a[9-1]", "a[9-1]", true}, {"a[9-1]", "a5", false},
		{`a\*`, "a*", true}, {`a\*`, "ab", false}, {`*\`, `a\`, true}, {"(a|b)*", "a", false}, {"\xff*", "\xff*", true},
	} {
		if got := NameMatcher(c.pattern)(c.name); got != c.want {
			t.Errorf("%q against %q gave %v", c.name, c.pattern, got)
		}
	}
}
