package status

import (
	"fmt"
	"slices"
	"strings"
)

// byName puts fields in alphabetical order, which decides what an abbreviation means.
func byName(fields []tableField[record]) []tableField[record] {
	slices.SortFunc(fields, func(a, b tableField[record]) int {
		return strings.Compare(strings.ToLower(a.key()), strings.ToLower(b.key()))
	})
	return fields
}

func (s *session) listFields(fields []tableField[record]) {
	for row := range slices.Chunk(fields, 4) {
		var line string
		for _, f := range row {
			line += fit(f.key(), 20, false)
		}
		s.println(line[:len(line)-1])
	}
}

// recordTable makes the table of sacct or sstat. It warns of columns that will be blank, if they were asked for.
func (s *session) recordTable(style tableStyle, fields []tableField[record], items []string, asked bool) (*table[record], error) {
	var format []string
	for _, item := range items {
		if !strings.EqualFold(item, "all") {
			format = append(format, strings.Fields(item)...)
			continue
		}
		for _, f := range fields {
			format = append(format, f.key())
		}
	}
	table, err := newTable(style, slices.Concat(fields, blankFields()), format)
	if err != nil {
		return nil, fmt.Errorf("%w; %s --helpformat lists those that xce has", err, s.name)
	}
	var blank []string
	for i, column := range table.columns {
		if column.text == nil {
			table.columns[i].text, blank = constant[record](""), append(blank, column.key())
		}
	}
	if len(blank) > 0 && asked {
		s.note(s.name + ": warning: left blank, since xce does not record them: " + strings.Join(blank, ", "))
	}
	return table, nil
}
