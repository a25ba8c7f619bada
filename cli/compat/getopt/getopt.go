// Package getopt reads command lines with getopt_long's syntax, and combines them with a script's
// directives and the environment.
package getopt

import (
	"fmt"
	"slices"
	"strings"
)

// Value says whether an option takes a value.
type Value uint8

// An Optional value counts only if it is attached: -k5 or --nice=5.
const (
	None Value = iota
	Required
	Optional
)

// Spec describes an option.
type Spec struct {
	Long    string // the main long name, which Parse reports as Given.Name
	Short   byte   // 0 for none
	Value   Value
	Aliases []string // other long names
}

// SpecOf reads a spelling such as "t|time|alias=LIMIT": a letter if there is one, the long
// names, and "=" if it takes a value, or "[=" if it may. The text after that is only for the help.
func SpecOf(spelling string) (spec Spec) {
	spelling, _, takesValue := strings.Cut(spelling, "=")
	spelling, optional := strings.CutSuffix(spelling, "[")
	if optional {
		spec.Value = Optional
	} else if takesValue {
		spec.Value = Required
	}
	names := strings.Split(spelling, "|")
	if len(names[0]) == 1 {
		spec.Short, names = names[0][0], names[1:]
	}
	spec.Long, spec.Aliases = names[0], names[1:]
	return spec
}

// Names is how a line of help begins, as in "-t, --time".
func (s Spec) Names() string {
	if s.Short == 0 {
		return "    --" + s.Long
	}
	return fmt.Sprintf("-%c, --%s", s.Short, s.Long)
}

// Given is one occurrence of an option on a command line.
type Given struct {
	Name  string // the Long of its Spec
	Value string
}

// Parse reads options from anywhere in args, in order, and returns the other words as operands.
func Parse(specs []Spec, args []string) (given []Given, operands []string, err error) {
	return parse(specs, args, false)
}

// ParseLeading stops at the first word that is not an option, which begins a command.
func ParseLeading(specs []Spec, args []string) (given []Given, command []string, err error) {
	return parse(specs, args, true)
}

type parser struct {
	specs []Spec
	rest  []string
	given []Given
}

func parse(specs []Spec, args []string, stopAtOperand bool) (_ []Given, operands []string, err error) {
	p := parser{specs: specs, rest: args}
	for len(p.rest) > 0 && err == nil {
		switch word := p.next(); {
		case word == "--":
			return p.given, append(operands, p.rest...), nil
		case strings.HasPrefix(word, "--"):
			err = p.parseLong(word)
		case len(word) > 1 && word[0] == '-':
			err = p.parseShorts(word[1:])
		case stopAtOperand:
			return p.given, append([]string{word}, p.rest...), nil
		default:
			operands = append(operands, word)
		}
	}
	return p.given, operands, err
}

func (p *parser) next() (word string) {
	word, p.rest = p.rest[0], p.rest[1:]
	return word
}

func (p *parser) parseLong(word string) error {
	name, value, attached := strings.Cut(word[2:], "=")
	spec, err := p.find(name, word)
	switch {
	case err != nil:
		return err
	case attached && spec.Value == None:
		return fmt.Errorf("option '--%s' doesn't allow an argument", spec.Long)
	case !attached && spec.Value == Required && len(p.rest) == 0:
		return fmt.Errorf("option '--%s' requires an argument", spec.Long)
	case !attached && spec.Value == Required:
		value = p.next()
	}
	p.given = append(p.given, Given{spec.Long, value})
	return nil
}

// find returns the option whose name equals prefix, or else the only one whose name starts with it.
func (p *parser) find(prefix, word string) (found Spec, err error) {
	var candidates []string
	for _, spec := range p.specs {
		names := append([]string{spec.Long}, spec.Aliases...)
		if slices.Contains(names, prefix) {
			return spec, nil
		}
		if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) }); i >= 0 {
			found, candidates = spec, append(candidates, "'--"+names[i]+"'")
		}
	}
	switch {
	case len(candidates) == 0 || prefix == "":
		err = fmt.Errorf("unrecognized option '%.80s'", word)
	case len(candidates) > 1:
		err = fmt.Errorf("option '%.80s' is ambiguous; possibilities: %s", word, strings.Join(candidates, " "))
	}
	return found, err
}

func (p *parser) parseShorts(letters string) error {
	for at := range len(letters) {
		i := slices.IndexFunc(p.specs, func(spec Spec) bool { return spec.Short == letters[at] && spec.Short != 0 })
		if i < 0 {
			return fmt.Errorf("invalid option -- '%.1s'", letters[at:])
		}
		spec, value := p.specs[i], letters[at+1:]
		if spec.Value == None {
			p.given = append(p.given, Given{Name: spec.Long})
			continue
		}
		if value == "" && spec.Value == Required {
			if len(p.rest) == 0 {
				return fmt.Errorf("option requires an argument -- '%c'", spec.Short)
			}
			value = p.next()
		}
		p.given = append(p.given, Given{spec.Long, value})
		break
	}
	return nil
}
