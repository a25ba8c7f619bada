package model

import (
	"regexp"
	"slices"
	"strings"
)

// AnyOf is a filter on one field of a job: the set of values that pass. A nil AnyOf lets all values pass.
type AnyOf map[string]bool

// AnyOfThese returns the filter that allows the given values, or nil if there are none.
func AnyOfThese(values []string) (set AnyOf) {
	if len(values) > 0 {
		set = make(AnyOf, len(values))
	}
	for _, value := range values {
		set[value] = true
	}
	return set
}

// Allows reports whether a value passes.
func (a AnyOf) Allows(value string) bool { return a == nil || a[value] }

// AllowsSome reports whether there is no filter, or one of the values passes.
func (a AnyOf) AllowsSome(values []string) bool {
	return a == nil || slices.ContainsFunc(values, a.Allows)
}

// LabelFilter holds the values that pass for each key. A missing label counts as an empty value.
type LabelFilter map[string]AnyOf

// ParseLabelFilter reads a list of KEY=VALUE.
func ParseLabelFilter(pairs []string) (LabelFilter, error) {
	filter := LabelFilter{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found || key == "" {
			return nil, Errorf(Invalid, "%.80q is not a label; write KEY=VALUE", pair)
		}
		if filter[key] == nil {
			filter[key] = AnyOf{}
		}
		filter[key][value] = true
	}
	return filter, nil
}

// Allows reports whether a job's labels pass.
func (f LabelFilter) Allows(valueOf func(key string) string) bool {
	for key, values := range f {
		if !values[valueOf(key)] {
			return false
		}
	}
	return true
}

// NameMatcher returns a test for a shell's pattern, in which * and ? match a slash too.
// A name that equals the pattern always passes, and an empty pattern lets all pass.
func NameMatcher(pattern string) func(name string) bool {
	if strings.ContainsAny(pattern, `*?[\`) {
		// As in a shell, a malformed pattern such as [z-a] stands only for itself.
		if compiled, err := regexp.Compile(patternToRegexp(pattern)); err == nil {
			return func(name string) bool { return name == pattern || compiled.MatchString(name) }
		}
	}
	return func(name string) bool { return pattern == "" || name == pattern }
}

func patternToRegexp(pattern string) string {
	token := regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^]])*\]|\\?.`)
	return `(?s)^` + token.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case len(part) > 1 && part[0] == '\\':
			return regexp.QuoteMeta(part[1:])
		case len(part) > 3 && strings.HasPrefix(part, "[!"):
			return "[^" + part[2:]
		case len(part) > 2 && part[0] == '[':
			return part
		}
		return regexp.QuoteMeta(part)
	}) + `$`
}
