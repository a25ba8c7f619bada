package model

import "unique"

// Text is an interned string: memory holds one copy, however many jobs have it.
type Text struct{ handle unique.Handle[string] }

// TextOf interns s.
func TextOf(s string) Text {
	if s == "" {
		return Text{}
	}
	return Text{unique.Make(s)}
}

func (t Text) String() string {
	if t == (Text{}) {
		return ""
	}
	return t.handle.Value()
}

// MarshalBinary implements encoding.BinaryMarshaler.
func (t Text) MarshalBinary() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (t *Text) UnmarshalBinary(data []byte) error {
	*t = TextOf(string(data))
	return nil
}
