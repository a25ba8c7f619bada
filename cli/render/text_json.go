package render

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"
)

const textEnd = `"}`

// JSONText writes a JSON object whose last field is a string of any length. Until
// Close it is not valid JSON. Bytes that are not UTF-8 become U+FFFD.
type JSONText struct {
	out            io.Writer
	head           any
	objectPerWrite bool
	open           bool   // the start of an object has been written
	partial        []byte // the first bytes of an incomplete UTF-8 character
}

// NewJSONText starts an object like head, whose last field is an empty string. With objectPerWrite, each Write produces a whole
// object on its own line, for a stream that has no end.
func NewJSONText(w io.Writer, head any, objectPerWrite bool) *JSONText {
	return &JSONText{out: w, head: head, objectPerWrite: objectPerWrite}
}

func (t *JSONText) Write(data []byte) (int, error) {
	text := slices.Concat(t.partial, data)
	completeBytes := max(0, len(text)-utf8.UTFMax+1)
	for completeBytes < len(text) && utf8.FullRune(text[completeBytes:]) {
		completeBytes++
	}
	if t.partial = text[completeBytes:]; completeBytes == 0 {
		return len(data), nil
	}
	return len(data), t.add(string(text[:completeBytes]), t.objectPerWrite)
}

// Close ends the object.
func (t *JSONText) Close() error {
	if t.objectPerWrite && len(t.partial) == 0 {
		return nil
	}
	return t.add(string(t.partial), true)
}

func (t *JSONText) add(text string, last bool) error {
	quoted, err := marshal(&text, "")
	if err != nil {
		return err
	}
	piece := quoted[1 : len(quoted)-1]
	if !t.open {
		head, err := marshal(&t.head, "")
		if err != nil {
			return err
		}
		piece = append(bytes.TrimSuffix(head, []byte(textEnd)), piece...)
	}
	if t.open = !last; last {
		piece = append(piece, textEnd+"\n"...)
	}
	_, err = t.out.Write(piece)
	return err
}
