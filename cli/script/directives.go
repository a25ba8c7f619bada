package script

import (
	"errors"
	"fmt"
	"strings"
)

const byteOrderMark = "\ufeff"

// Directive is a line of a script that carries options.
type Directive struct {
	Line  int
	Words []string
}

// Directives checks that a script can run, and returns its lines that start with
// a marker such as "#XCE". A malformed or misplaced directive is an error, and is never skipped.
func Directives(text, marker string) ([]Directive, error) {
	return scan(text, func(comment string, firstCommand int) ([]string, error) {
		if comment = strings.TrimSpace(comment); !looksLikeDirective(comment, marker) {
			return nil, nil
		}
		return directiveWords(comment, marker, firstCommand)
	})
}

// SlurmDirectives is Directives by sbatch's rules, under which #SBATCH counts only
// at the very start of a line above the first command.
func SlurmDirectives(text string) ([]Directive, error) {
	return scan(text, func(comment string, firstCommand int) ([]string, error) {
		if options, marked := strings.CutPrefix(comment, "#SBATCH"); marked && firstCommand == 0 {
			return split(options, slurmDirective)
		}
		return nil, nil
	})
}

// scan calls wordsOf with each comment line. firstCommand is the line number of the script's first command, or 0 before that line.
func scan(text string, wordsOf func(comment string, firstCommand int) ([]string, error)) ([]Directive, error) {
	if err := checkEncoding(text); err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty")
	}
	var directives []Directive
	number, firstCommand := 0, 0
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.TrimSpace(line)
		switch isComment := strings.HasPrefix(trimmed, "#"); {
		case strings.HasPrefix(line, byteOrderMark):
			return nil, fmt.Errorf("line %d starts with a byte-order mark (BOM); save the file as UTF-8 without one", number)
		case strings.HasSuffix(line, "\r\n"):
			return nil, fmt.Errorf("line %d has a Windows line end (CRLF); convert the DOS line breaks with dos2unix", number)
		case (isComment || number == 1) && strings.Contains(trimmed, "\r"):
			return nil, carriageReturnError(number)
		case isComment:
			words, err := wordsOf(strings.TrimRight(line, "\r\n"), firstCommand)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			if len(words) > 0 {
				directives = append(directives, Directive{Line: number, Words: words})
			}
		case trimmed != "" && firstCommand == 0:
			firstCommand = number
		}
	}
	return directives, nil
}

func directiveWords(line, marker string, firstCommand int) ([]string, error) {
	options, exact := strings.CutPrefix(line, marker)
	switch {
	case !exact || options != "" && options[0] != ' ' && options[0] != '\t':
		return nil, fmt.Errorf("%.40q is a malformed directive; start it with %q, or with %q to turn it off", line, marker+" ", "#"+marker)
	case firstCommand != 0:
		return nil, fmt.Errorf("this directive follows the first command, on line %d; move it above", firstCommand)
	}
	words, err := split(options, xceDirective)
	if err == nil && len(words) == 0 {
		err = errors.New("the directive holds no option")
	}
	return words, err
}

// looksLikeDirective reports whether a comment was meant as a directive. Prose that
// starts with the marker's word, and a commented-out variable such as #XCE_ADDR, were not.
func looksLikeDirective(comment, marker string) bool {
	if rest, exact := strings.CutPrefix(comment, marker); exact {
		return !strings.HasPrefix(rest, "_")
	}
	word, body := marker[1:], strings.TrimSpace(strings.TrimLeft(comment[1:], "!$"))
	if len(body) < len(word) || !strings.EqualFold(body[:len(word)], word) {
		return false
	}
	rest := strings.TrimSpace(strings.TrimPrefix(body[len(word):], ":"))
	// Word processors turn two hyphens into a dash.
	option := strings.TrimLeft(rest, "-\u2013\u2014")
	return option != rest && option != "" && option[0] != ' '
}

func checkEncoding(text string) error {
	switch {
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return errors.New("it is UTF-16, with a byte-order mark; save it as UTF-8")
	case strings.Contains(text, "\x00"):
		return errors.New("it holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8")
	}
	return nil
}

func carriageReturnError(line int) error {
	return fmt.Errorf("line %d holds a carriage return (CR); save the file with Unix line ends", line)
}
