package getopt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Layer holds the options from one source, by long name: a script's directives, the environment or the command line.
type Layer map[string]Setting

// Setting is an option's value, and where that came from. With no line and no variable, it was on the command line.
type Setting struct {
	Value    string
	Line     int // of the script
	Variable string
}

// Has reports whether an option was given.
func (l Layer) Has(name string) bool {
	_, given := l[name]
	return given
}

// Value returns an option's value, or "".
func (l Layer) Value(name string) string { return l[name].Value }

// First returns the first of some options that was given, or "".
func (l Layer) First(names ...string) string {
	if i := slices.IndexFunc(names, l.Has); i >= 0 {
		return names[i]
	}
	return ""
}

// FromVariable reports whether an option came from an environment variable, which an enclosing job or a shell profile may have set.
func (l Layer) FromVariable(name string) bool { return l[name].Variable != "" }

// Where begins a message about an option: "line 3: ", "VARIABLE: ", or "" for the command line.
func (l Layer) Where(name string) string {
	switch s := l[name]; {
	case s.Line > 0:
		return fmt.Sprintf("line %d: ", s.Line)
	case s.Variable != "":
		return s.Variable + ": "
	}
	return ""
}

// Rules say how a command's options combine, beyond that the last use of each wins.
type Rules struct {
	Opposite func(name string) string // returns the option that undoes the named one
	Lists    []string                 // within a layer, the values of each of these are joined with commas
	// Exclusive has groups of mutually exclusive options. An option from an environment variable yields to an explicit one.
	Exclusive [][]string
}

// Add puts options in a layer. Line is the number of their line in the script, or 0.
func (r Rules) Add(l Layer, given []Given, line int) {
	for _, o := range given {
		if slices.Contains(r.Lists, o.Name) && l.Has(o.Name) {
			o.Value = l.Value(o.Name) + "," + o.Value
		}
		l[o.Name] = Setting{Value: o.Value, Line: line}
		delete(l, r.Opposite(o.Name))
	}
}

// Merge makes one layer of several. Later layers override earlier ones.
func (r Rules) Merge(layers ...Layer) (Layer, error) {
	merged := Layer{}
	for _, l := range layers {
		maps.DeleteFunc(merged, func(name string, _ Setting) bool { return l.Has(r.Opposite(name)) })
		maps.Copy(merged, l)
	}
	for _, group := range r.Exclusive {
		given := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !merged.Has(name) })
		if explicit := slices.DeleteFunc(slices.Clone(given), merged.FromVariable); len(explicit) > 0 {
			given = explicit
		}
		if len(given) > 1 {
			return nil, fmt.Errorf("%s--%s are mutually exclusive", merged.Where(given[0]), strings.Join(given, " and --"))
		}
		maps.DeleteFunc(merged, func(name string, _ Setting) bool { return slices.Contains(group, name) && name != given[0] })
	}
	return merged, nil
}
