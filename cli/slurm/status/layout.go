package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"xce/cli/render"
)

// maxWidth bounds a column.
const maxWidth = 1 << 16

// field is something that squeue or sinfo can print of a T.
type field[T any] struct {
	code   byte   // for --format and --sort; 0 if it has none
	names  string // for --Format, separated by spaces
	header string
	text   func(T) string
}

// column is a field with its place in a line.
type column[T any] struct {
	field[T]
	width  int // 0 for whatever it takes
	right  bool
	suffix string
}

// layout is a parsed --format or --Format.
type layout[T any] struct {
	prefix      string
	columns     []column[T]
	untruncated string // the codes of fields whose values overflow a column
}

func byCode[T any](fields []field[T], code byte) (field[T], bool) {
	i := slices.IndexFunc(fields, func(f field[T]) bool { return f.code == code && code != 0 })
	return fields[max(i, 0)], i >= 0
}

// parseLayout reads long if it is given, and else short.
func parseLayout[T any](fields []field[T], short, long string) (layout[T], error) {
	if long != "" {
		return parseLong(fields, long)
	}
	if short == "%all" {
		var all []string
		for _, f := range fields {
			if f.code != 0 {
				all = append(all, "%"+string(f.code))
			}
		}
		short = strings.Join(all, "|")
	}
	return parseShort(fields, short)
}

// parseShort reads a format such as "%.18i %9P".
func parseShort[T any](fields []field[T], format string) (l layout[T], err error) {
	parts := strings.Split(format, "%")
	l.prefix = parts[0]
	for _, part := range parts[1:] {
		if part == "" {
			continue
		}
		c, rest, err := parseWidth[T](part, 0)
		if err != nil {
			return l, err
		}
		var known bool
		if c.field, known = byCode(fields, (rest + "\x00")[0]); !known {
			return l, unsupported("format specification", fmt.Sprintf("%%%s%.1s", part[:len(part)-len(rest)], rest))
		}
		c.suffix = rest[1:]
		l.columns = append(l.columns, c)
	}
	return l, nil
}

// parseLong reads a format such as "JobID:.18,Partition:|".
func parseLong[T any](fields []field[T], format string) (l layout[T], err error) {
	for item := range strings.SplitSeq(format, ",") {
		name, shape, shaped := strings.Cut(item, ":")
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		i := slices.IndexFunc(fields, func(f field[T]) bool { return slices.Contains(strings.Fields(f.names), strings.ToLower(name)) })
		if i < 0 {
			return l, unsupported("field", name)
		}
		c, suffix, err := parseWidth[T](shape, ifElse(shaped, 0, 20))
		if err != nil {
			return l, err
		}
		c.field, c.suffix = fields[i], suffix
		l.columns = append(l.columns, c)
	}
	return l, nil
}

func parseWidth[T any](shape string, fallback int) (c column[T], rest string, err error) {
	shape, c.right = strings.CutPrefix(shape, ".")
	rest = strings.TrimLeft(shape, "0123456789")
	if c.width = fallback; rest != shape {
		if c.width, err = strconv.Atoi(shape[:len(shape)-len(rest)]); err != nil || c.width > maxWidth {
			err = fmt.Errorf("a column may be %d wide at most", maxWidth)
		}
	}
	return c, rest, err
}

// uses reports whether the layout has a field with one of the codes.
func (l layout[T]) uses(codes string) bool {
	return slices.ContainsFunc(l.columns, func(c column[T]) bool { return strings.IndexByte(codes, c.code) >= 0 })
}

func (l layout[T]) header() string { return l.join("", func(c *column[T]) string { return c.header }) }

func (l layout[T]) line(item T) string {
	return l.join(l.untruncated, func(c *column[T]) string { return render.Safe(c.text(item)) })
}

func (l layout[T]) join(untruncated string, cell func(*column[T]) string) string {
	var line strings.Builder
	line.Grow(16 * len(l.columns))
	line.WriteString(l.prefix)
	for i := range l.columns {
		c := &l.columns[i]
		text := cell(c)
		overflows := len(text) > c.width && strings.IndexByte(untruncated, c.code) >= 0
		line.WriteString(fit(text, ifElse(overflows, 0, c.width), c.right))
		line.WriteString(c.suffix)
	}
	return line.String()
}

// fit pads or cuts text to a width, unless that is 0.
func fit(text string, width int, right bool) string {
	switch room := width - utf8.RuneCountInString(text); {
	case width == 0 || room == 0:
		return text
	case room < 0:
		return string([]rune(text)[:width])
	case right:
		return strings.Repeat(" ", room) + text
	default:
		return text + strings.Repeat(" ", room)
	}
}

// sorter holds formatted lines and their sort keys, without the items that they came from.
type sorter[T any] struct {
	keys       []func(T) string
	descending []bool
	lines      [][]string // the keys, and then the line
}

// newSorter reads a list such as "P,t,-p". Rank overrides the text of the fields that would sort wrongly by it.
func newSorter[T any](fields []field[T], list string, rank func(code byte) func(T) string) (*sorter[T], error) {
	var s sorter[T]
	descending := false
	for i := range len(list) {
		switch code := list[i]; code {
		case ',', '+', '-':
			descending = code == '-'
		default:
			f, known := byCode(fields, code)
			if known {
				s.keys, s.descending, descending = append(s.keys, f.text), append(s.descending, descending), false
			} else if code != '#' {
				return nil, unsupported("sort field", list[i:i+1])
			} else {
				s.keys, s.descending = append(s.keys, constant[T]("")), append(s.descending, false)
			}
			if key := rank(code); key != nil {
				s.keys[len(s.keys)-1] = key
			}
		}
	}
	return &s, nil
}

func (s *sorter[T]) add(item T, line string) {
	entry := make([]string, 0, len(s.keys)+1)
	for _, key := range s.keys {
		entry = append(entry, key(item))
	}
	s.lines = append(s.lines, append(entry, line))
}

// drain yields the lines in order. Equal ones stay as they came.
func (s *sorter[T]) drain(write func(string)) {
	places := make([]int, len(s.lines))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int {
		for k, descending := range s.descending {
			if x, y := s.lines[a][k], s.lines[b][k]; x != y {
				return compareText(x, y) * ifElse(descending, -1, 1)
			}
		}
		return cmp.Compare(a, b)
	})
	for _, place := range places {
		write(s.lines[place][len(s.keys)])
	}
	s.lines = nil
}
