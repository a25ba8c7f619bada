// Package script reads the files that users submit: scripts with their
// directives, and lists of commands.
package script

import (
	"errors"
	"fmt"
	"strings"
)

// split cuts a line into words by the shell's rules for quotes, backslashes and
// comments, and expands nothing. It refuses any of operators that is not quoted.
func split(line, operators string) ([]string, error) {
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
		case quote == '"' && c == '\\' && i+1 < len(line) && strings.IndexByte("\"\\$`", line[i+1]) >= 0:
			i++
			word = append(word, line[i])
		case quote != 0:
			word = append(word, c)
		case c == ' ' || c == '\t':
			if inWord {
				words, word, inWord = append(words, string(word)), word[:0], false
			}
		case c == '#' && !inWord:
			return words, nil
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case c == '\\':
			if i++; i == len(line) {
				return nil, errors.New("a backslash does not continue a line here; join the lines")
			}
			word, inWord = append(word, line[i]), true
		case strings.IndexByte(operators, c) >= 0:
			return nil, fmt.Errorf("no shell reads this line, so %c would be plain text; quote it, or write sh -c '...'", c)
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
