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
// a marker such as "#XCE". A line that was meant as one is never skipped.
func Directives(text, marker string) ([]Directive, error) {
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
		if strings.HasPrefix(line, byteOrderMark) {
			return nil, fmt.Errorf("line %d starts with a byte-order mark (BOM); save the file as UTF-8 without one", number)
		}
		if strings.HasSuffix(line, "\r\n") {
			return nil, fmt.Errorf("line %d has a Windows line end (CRLF); convert the file with dos2unix", number)
		}
		line = strings.TrimSpace(line)
		isComment := strings.HasPrefix(line, "#")
		if (isComment || number == 1) && strings.Contains(line, "\r") {
			return nil, carriageReturn(number)
		}
		if !isComment && line != "" && firstCommand == 0 {
			firstCommand = number
		}
		if !isComment || !resembles(line, marker) {
			continue
		}
		words, err := directiveWords(line, marker, firstCommand)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		directives = append(directives, Directive{Line: number, Words: words})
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
	return split(options, "")
}

// resembles reports whether a comment was meant as a directive. Prose that
// starts with the marker's word, and the name of a variable, were not.
func resembles(comment, marker string) bool {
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

func carriageReturn(line int) error {
	return fmt.Errorf("line %d holds a carriage return (CR); save the file with Unix line ends", line)
}
