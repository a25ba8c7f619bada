package script

import (
	"errors"
	"fmt"
	"strings"
)

// Commands reads one command from each line that is not blank or a comment.
func Commands(text string, maxLine int) ([][]string, error) {
	if err := checkEncoding(text); err != nil {
		return nil, err
	}
	var commands [][]string
	number := 0
	for line := range strings.Lines(text) {
		number++
		// Files that were joined with cat have a byte-order mark at the start of each part.
		line = strings.TrimRight(strings.TrimLeft(line, byteOrderMark), "\r\n")
		if strings.Contains(line, "\r") {
			return nil, carriageReturnError(number)
		}
		if len(line) > maxLine {
			return nil, fmt.Errorf("line %d is longer than the limit of %d bytes", number, maxLine)
		}
		words, err := split(line, commandLine)
		switch {
		case err != nil:
			return nil, fmt.Errorf("line %d: %w", number, err)
		case len(words) == 0:
		case words[0] == "":
			return nil, fmt.Errorf("line %d: the command's name is empty", number)
		default:
			commands = append(commands, words)
		}
	}
	if len(commands) == 0 {
		return nil, errors.New("it holds no commands")
	}
	return commands, nil
}
