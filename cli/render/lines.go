package render

import "io"

// JSONLines writes each item as JSON on a line of its own, for a list that has no end.
func JSONLines[T any](w io.Writer, items []T) error {
	var lines []byte
	for i := range items {
		data, err := marshal(&items[i], "")
		if err != nil {
			return err
		}
		lines = append(append(lines, data...), '\n')
	}
	_, err := w.Write(lines)
	return err
}
