// Package environ reads and changes a process's environment, as a list of NAME=VALUE.
package environ

import (
	"slices"
	"strings"
)

// Name returns the variable's name from an entry.
func Name(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// Index returns the index of a variable's first entry, or -1.
func Index(env []string, name string) int {
	return slices.IndexFunc(env, func(entry string) bool {
		return len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name)
	})
}

// Get returns a variable's value, or "" if it has none.
func Get(env []string, name string) string {
	if i := Index(env, name); i >= 0 {
		return env[i][len(name)+1:]
	}
	return ""
}

// Set sets a variable. If it is already in env, its entry is changed in place.
func Set(env []string, name, value string) []string {
	if i := Index(env, name); i >= 0 {
		env[i] = name + "=" + value
		return env
	}
	return append(env, name+"="+value)
}

// WithDefaults adds each entry whose variable is missing.
func WithDefaults(env []string, entries ...string) []string {
	for _, entry := range entries {
		if Index(env, Name(entry)) < 0 {
			env = append(env, entry)
		}
	}
	return env
}

// HasPrefix reports whether text begins with any of the prefixes.
func HasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
