package supervisor

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	maxHookLine   = 200
	hookTailBytes = 4096
)

// tail keeps the end of what is written to it.
type tail struct {
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.text = append(t.text, data...)
	t.text = slices.Delete(t.text, 0, max(0, len(t.text)-hookTailBytes))
	return len(data), nil
}

// lastLine returns the last line that is not blank.
func (t *tail) lastLine() string {
	text := bytes.TrimSpace(t.text)
	words := strings.FieldsFunc(string(text[bytes.LastIndexAny(text, "\r\n")+1:]), unicode.IsControl)
	return fmt.Sprintf("%.*s", maxHookLine, strings.ToValidUTF8(strings.Join(words, " "), "?"))
}
