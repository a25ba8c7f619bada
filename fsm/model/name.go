package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const maxNameLength = 64

// CheckName checks the name of a node, queue, limit or resource. Such names go
// into lists, variables and certificates, so they are kept plain.
func CheckName(kind, name string) error {
	invalid := strings.IndexFunc(name, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-", r)
	})
	if name == "" || len(name) > maxNameLength || invalid >= 0 || name[0] == '-' || name[0] == '.' {
		return fmt.Errorf("%.80q cannot name a %s; use up to %d letters, digits and inner . _ or -", name, kind, maxNameLength)
	}
	return nil
}

// MatchesHost reports whether a host matches one of the names or patterns. An empty list matches every host.
func MatchesHost(patterns []string, host string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, host) // patterns are validated with the policy
		return matched
	})
}

// Suggest returns ` (did you mean "long"?)` for the known name nearest to a
// mistyped one, or "" if none is near. The shorter a word, the fewer typos it may have.
func Suggest(typed string, known []string) string {
	normalize := func(name string) string { return strings.ToLower(strings.TrimLeft(name, "-")) }
	typed = normalize(typed)
	best, bestDistance := "", (len(typed)+1)/3+1
	for _, name := range known {
		if gap := len(normalize(name)) - len(typed); gap >= bestDistance || -gap >= bestDistance {
			continue
		}
		if d := editDistance(typed, normalize(name)); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// editDistance counts letters that are added, dropped, changed, or swapped with a neighbour.
func editDistance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(old[j], old[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
