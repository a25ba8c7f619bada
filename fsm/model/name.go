package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const maxNameLength = 64

// CheckName vets the name of a node, queue, limit or resource. Such names go
// into lists, variables and certificates, so they are kept plain.
func CheckName(kind, name string) error {
	odd := strings.IndexFunc(name, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-", r)
	})
	if name == "" || len(name) > maxNameLength || odd >= 0 || name[0] == '-' || name[0] == '.' {
		return fmt.Errorf("%.80q cannot name a %s; use up to %d letters, digits and inner . _ or -", name, kind, maxNameLength)
	}
	return nil
}

// MatchesHost reports whether a list of names or patterns is empty or takes in host.
func MatchesHost(patterns []string, host string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, host) // patterns are vetted with the policy
		return matched
	})
}

// Suggest returns ` (did you mean "long"?)` for the known name nearest to a
// mistyped one, or "" if none is near.
func Suggest(typed string, known []string) string {
	best, bestDistance := "", max(2, len(typed)/3)+1
	for _, name := range known {
		if gap := len(name) - len(typed); gap >= bestDistance || -gap >= bestDistance {
			continue
		}
		if d := editDistance(strings.ToLower(typed), strings.ToLower(name)); d < bestDistance {
			best, bestDistance = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
