package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Paths returns the absolute paths that a task's two streams are written to.
// The array index is -1 for a plain job, whose %a is 0. A stream of an attached
// task that has no named file has the path "".
func (l *Launch) Paths(id JobID, arrayIndex int32, step, rank uint32) (output, errors string) {
	output, errors = l.Patterns(arrayIndex >= 0, step, rank)
	return l.expand(output, id, arrayIndex, rank), l.expand(errors, id, arrayIndex, rank)
}

// Patterns returns what Paths expands, with the defaults filled in.
func (l *Launch) Patterns(array bool, step, rank uint32) (output, errors string) {
	if l.Attach {
		return l.Output.String(), l.Error.String()
	}
	output = cmp.Or(l.Output.String(), defaultPattern(array, step, rank))
	return output, cmp.Or(l.Error.String(), output)
}

func defaultPattern(array bool, step, rank uint32) string {
	pattern := "xce-%j"
	if array {
		pattern += "_%a"
	}
	if step > 0 {
		pattern += ".step" + strconv.Itoa(int(step))
	}
	if step > 0 || rank > 0 {
		pattern += ".%r"
	}
	return pattern + ".out"
}

func (l *Launch) expand(pattern string, id JobID, arrayIndex int32, rank uint32) string {
	if pattern == "" {
		return ""
	}
	var path strings.Builder
	if pattern[0] != '/' {
		// Not path.Join, which would resolve ".." without regard to links.
		path.WriteString(strings.TrimSuffix(l.Dir.String(), "/") + "/")
	}
	for {
		text, rest, _ := strings.Cut(pattern, "%")
		if path.WriteString(text); rest == "" {
			return path.String()
		}
		switch pattern = rest[1:]; rest[0] {
		case 'j':
			path.WriteString(id.String())
		case 'a':
			path.WriteString(strconv.Itoa(int(max(arrayIndex, 0))))
		case 'r':
			path.WriteString(strconv.Itoa(int(rank)))
		case '%':
			path.WriteByte('%')
		}
	}
}

// CheckPattern refuses a file name pattern that Paths could not expand.
func CheckPattern(pattern string) error {
	for _, rest, found := strings.Cut(pattern, "%"); found; _, rest, found = strings.Cut(rest[1:], "%") {
		if rest == "" || !strings.Contains("jar%", rest[:1]) {
			return fmt.Errorf("file name %.80q has an unknown %q; write %%j for the id, %%a for the index, %%r for the rank or %%%% for a percent sign",
				pattern, fmt.Sprintf("%%%.1s", rest))
		}
	}
	return nil
}
