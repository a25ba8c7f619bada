package policyfile

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"xce/fsm/model"
)

// names reads a list, a single name, or "ann, bob", and drops repeats.
func (v value) names(check func(string) error) []string {
	var out []string
	seen := map[string]bool{}
	for _, item := range v.oneOrMore() {
		if item.node.Kind != yaml.ScalarNode {
			item.failShape("names, such as [a, b]")
		}
		names := []string{item.text()}
		if item.node == v.node && !strings.Contains(names[0], "[") {
			names = strings.Split(names[0], ",")
		}
		for _, name := range names {
			if name = strings.TrimSpace(name); !seen[name] && *v.firstErr == nil {
				item.check(check(name))
				out, seen[name] = append(out, name), true
			}
		}
	}
	return out
}

// checkText checks a name that comes from outside xce, such as a group's. Nearly any such name is valid, so it refuses
// only typing mistakes that would silently match nothing.
func checkText(text string) error {
	switch {
	case len(text) > maxText:
		return fmt.Errorf("%.40q... is above the limit of %d bytes", text, maxText)
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("%.80q has an invisible character; retype it", text)
	case strings.ContainsAny(text, "“”‘’"):
		return fmt.Errorf("%.80q has curly quotes; use straight ones, or none", text)
	}
	return nil
}

// checkExternalName checks the name of a group, project or label, which may have spaces.
func checkExternalName(name string) error {
	switch {
	case name == "":
		return errors.New(`a name is empty; remove it, or put it in quotes if it is "null"`)
	case strings.Contains(name, "*"):
		return fmt.Errorf("%.80q is a pattern, which only hosts take; list the names, or leave the key out", name)
	case strings.Contains(name, ","):
		return fmt.Errorf("%.80q is several names in one; write them like [a, b]", name)
	}
	return checkText(name)
}

func checkUser(name string) error {
	if strings.Contains(name, " ") {
		return fmt.Errorf("%.80q has a space; write several users like [ann, bob]", name)
	}
	return checkExternalName(name)
}

// checkHost checks a worker's name, or a pattern that could match one.
func checkHost(pattern string) error {
	if !strings.ContainsAny(pattern, "*?[]") {
		return model.CheckName("host", pattern)
	}
	// To path.Match, node[01-16] is node0, node1 and node6.
	for _, after := range strings.Split(pattern, "[")[1:] {
		if class, _, _ := strings.Cut(after, "]"); isNumberRange(class) {
			return fmt.Errorf(`%.80q is a range of numbers, but [...] matches one character; write it like ["node0[1-9]", "node1[0-6]"]`, pattern)
		}
	}
	_, err := path.Match(pattern, "")
	if err != nil || strings.Count(pattern, "[") != strings.Count(pattern, "]") ||
		model.CheckName("host", "x"+strings.NewReplacer("*", "", "?", "", "[^", "", "[", "", "]", "").Replace(pattern)) != nil {
		return fmt.Errorf("%.80q is not a host pattern; use the letters of a name with *, ? and [a-z]", pattern)
	}
	return checkText(pattern)
}

// isNumberRange reports whether the text within [...] is meant as numbers, such as 01-16, 1-10, 1,3 or 9-1, not as a character class.
func isNumberRange(class string) bool {
	from, to, ranged := strings.Cut(class, "-")
	return strings.Trim(class, "0123456789,-") == "" &&
		(strings.Contains(class, ",") || ranged && (len(from) != 1 || len(to) != 1 || from > to))
}

// checkResource checks a resource's name. Any name may be a resource, so without this check a limit
// on a misspelt built-in resource would be accepted and never apply.
func checkResource(name string) error {
	meant := map[string]string{
		"slot": model.Slots, "slots": model.Slots, "job": model.Jobs, "jobs": model.Jobs, "mem": model.Mem, "memory": model.Mem,
	}[strings.ToLower(name)]
	if meant != "" && meant != name {
		return fmt.Errorf("unknown resource %q (did you mean %q?)", name, meant)
	}
	return model.CheckName("resource", name)
}

// oneOf checks a choice among fixed words, in any letter case.
func oneOf(words ...string) func(string) error {
	return func(word string) error {
		if slices.Contains(words, strings.ToLower(word)) {
			return nil
		}
		return fmt.Errorf("%.40q is not one of %s%s", word, strings.Join(words, ", "), model.Suggest(word, words))
	}
}

// acceptAny is the check for names of queues, which checks.go checks once all queues are read.
func acceptAny(string) error { return nil }

// checkQueueAmong returns a check that a name is one of the given queues.
func checkQueueAmong(queues []string) func(string) error {
	sorted := slices.Sorted(slices.Values(queues))
	return func(name string) error {
		if _, found := slices.BinarySearch(sorted, name); !found {
			return fmt.Errorf("queue %.80q does not exist%s", name, model.Suggest(name, queues))
		}
		return nil
	}
}
