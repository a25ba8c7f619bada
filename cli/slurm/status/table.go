package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"xce/cli/render"
	"xce/cli/slurm/option"
)

// tableField is something that sacct or sacctmgr can print of a T.
type tableField[T any] struct {
	name  string // a header that differs follows a colon
	width int    // negative for one that keeps to the left
	text  func(T) string
}

func (f tableField[T]) header() string { return f.name[strings.IndexByte(f.name, ':')+1:] }

func (f tableField[T]) key() string {
	key, _, _ := strings.Cut(f.name, ":")
	return key
}

// tableStyle is the options that sacct and sacctmgr share.
type tableStyle struct {
	noHeader, parsable, parsable2 bool
	delimiter                     string
}

func (t *tableStyle) flags() []flag {
	t.delimiter = "|"
	return []flag{toggle("n|noheader", &t.noHeader), toggle("p|parsable", &t.parsable), toggle("P|parsable2", &t.parsable2)}
}

type table[T any] struct {
	tableStyle
	columns []tableField[T]
}

// newTable takes names such as "JobID" and "state%-20". An abbreviation stands for the first field that begins with it.
func newTable[T any](style tableStyle, fields []tableField[T], format []string) (*table[T], error) {
	t := &table[T]{tableStyle: style}
	for _, item := range format {
		name, size, _ := strings.Cut(item, "%")
		i := slices.IndexFunc(fields, func(f tableField[T]) bool { return strings.EqualFold(name, f.key()) })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f tableField[T]) bool { return abbreviates(name, f.key(), 1) })
		}
		if i < 0 {
			return nil, fmt.Errorf("%s: %.60q", "Invalid field requested", name)
		}
		column := fields[i]
		width, err := option.ParseInt[int64](cmp.Or(size, "0"))
		if err != nil || max(width, -width) > maxWidth {
			return nil, fmt.Errorf("the width in %.60q must be a number up to %d", item, maxWidth)
		}
		column.width = cmp.Or(int(width), column.width)
		t.columns = append(t.columns, column)
	}
	return t, nil
}

func (t *table[T]) writeHeader(s *session) {
	if t.noHeader {
		return
	}
	s.println(t.join(false, tableField[T].header))
	if !t.parsable && !t.parsable2 {
		s.println(t.join(false, func(f tableField[T]) string { return strings.Repeat("-", max(f.width, -f.width)) }))
	}
}

func (t *table[T]) line(item T) string {
	return t.join(true, func(f tableField[T]) string { return render.Safe(f.text(item)) })
}

// join formats one line. With mark, a truncated cell ends in a plus.
func (t *table[T]) join(mark bool, cell func(tableField[T]) string) string {
	var line strings.Builder
	for i, column := range t.columns {
		text, width := cell(column), max(column.width, -column.width)
		if t.parsable || t.parsable2 {
			line.WriteString(text + ifElse(t.parsable2 && i == len(t.columns)-1, "", t.delimiter))
			continue
		}
		if mark && width > 0 && utf8.RuneCountInString(text) > width {
			text = string([]rune(text)[:width-1]) + "+"
		}
		line.WriteString(fit(text, width, column.width > 0) + " ")
	}
	return line.String()
}
