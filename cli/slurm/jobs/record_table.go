package jobs

import (
	"fmt"
	"slices"
	"strings"

	"xce/cli/compat/table"
	"xce/cli/slurm/report"
)

// sortByName puts fields in alphabetical order, which decides what an abbreviation means.
func sortByName(fields []table.Field[record]) []table.Field[record] {
	slices.SortFunc(fields, func(a, b table.Field[record]) int {
		return strings.Compare(strings.ToLower(a.Names), strings.ToLower(b.Names))
	})
	return fields
}

func listFields(s *report.Session, fields []table.Field[record]) {
	for row := range slices.Chunk(fields, 4) {
		var line string
		for _, f := range row {
			line += fmt.Sprintf("%-20s", f.Names)
		}
		s.Println(line[:len(line)-1])
	}
}

// recordTable starts the table of sacct or sstat. If the user chose the columns, it warns of any that will be blank.
func recordTable(s *report.Session, style report.TableOptions, fields []table.Field[record], items []string, userChoseColumns bool) (table.Layout[record], error) {
	var format []string
	for _, item := range items {
		if !strings.EqualFold(item, "all") {
			format = append(format, strings.Fields(item)...)
			continue
		}
		for _, f := range fields {
			format = append(format, f.Names)
		}
	}
	layout, err := report.StartTable(s, style, slices.Concat(fields, blankFields()), format)
	if err != nil {
		return layout, fmt.Errorf("%w; %s --helpformat lists those that xce has", err, s.Name)
	}
	var blank []string
	for _, column := range layout.Columns {
		if !slices.ContainsFunc(fields, func(f table.Field[record]) bool { return f.Names == column.Names }) {
			blank = append(blank, column.Names)
		}
	}
	if len(blank) > 0 && userChoseColumns {
		s.Notef("warning: left blank, since xce does not record them: %s", strings.Join(blank, ", "))
	}
	return layout, nil
}
