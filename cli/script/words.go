// Package script gathers what users submit: scripts with their directives, lists
// of commands, and the environment in which those are to run.
package script

import (
	"errors"
	"fmt"
	"strings"
)

// syntax is a set of rules for cutting a line into words.
type syntax uint8

const (
	commandLine    syntax = iota // the shell's quoting; operators such as | are refused
	xceDirective                 // the shell's quoting
	slurmDirective               // a backslash escapes anything, and # starts a comment even within a word
)

// split follows quotes, backslashes and comments, and expands nothing.
func split(line string, rules syntax) ([]string, error) {
	var (
		words  []string
		word   []byte
		inWord bool
		quote  byte
	)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0 && c == '\\' && i+1 < len(line) && (rules == slurmDirective || quote == '"' && strings.IndexByte("\"\\$`", line[i+1]) >= 0):
			i++
			word = append(word, line[i])
		case quote != 0:
			word = append(word, c)
		case c == ' ' || c == '\t':
			if inWord {
				words, word, inWord = append(words, string(word)), word[:0], false
			}
		case c == '#' && (!inWord || rules == slurmDirective && !namesImage(words, word)):
			i = len(line)
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case c == '\\':
			if i++; i == len(line) {
				return nil, errors.New("a backslash does not continue a line here; join the lines")
			}
			word, inWord = append(word, line[i]), true
		case rules == commandLine && strings.IndexByte("|&;<>`", c) >= 0:
			return nil, fmt.Errorf("no shell reads this line, so %c would be plain text; quote it, or write sh -c '...'", c)
		case rules != commandLine && (strings.HasPrefix(line[i:], "\u00a0") || strings.HasPrefix(line[i:], "\u201c") || strings.HasPrefix(line[i:], "\u2018")):
			return nil, errors.New("it has a no-break space or a curly quote, as word processors write them; retype it, or put it in plain quotes")
		default:
			word, inWord = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed", quote)
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}

// namesImage reports whether a word is pyxis's REGISTRY#IMAGE. Slurm would read the # as a comment, and pull an image named REGISTRY.
func namesImage(before []string, word []byte) bool {
	const option = "--container-image"
	return strings.HasPrefix(string(word), option+"=") || len(before) > 0 && before[len(before)-1] == option
}
