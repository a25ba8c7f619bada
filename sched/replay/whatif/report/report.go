// Package report writes the outcomes of simulations as one HTML page, which
// loads nothing and runs nothing.
package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"slices"
	"strings"

	"xce/sched/replay/whatif"
)

// maxRows bounds a table of users or queues.
const maxRows = 50

//go:embed report.css
var style string

// Scenario is one of the outcomes that a page compares.
type Scenario struct {
	Name    string
	Outcome *whatif.Outcome
}

type page struct {
	strings.Builder
	scenarios []Scenario
	summaries []whatif.Summary
}

// Page returns the report on one or two outcomes. Its size does not depend on how many jobs they have.
func Page(title, subtitle string, scenarios ...Scenario) []byte {
	p := &page{scenarios: scenarios}
	for _, scenario := range scenarios {
		p.summaries = append(p.summaries, scenario.Outcome.Summary())
	}
	p.WriteString(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><style>` + style + "</style>\n")
	p.writef("<title>%s</title></head><body><main>\n<h1>%[1]s</h1><p>%s</p>\n", title, subtitle)
	p.figures()
	p.plots()
	p.groups("user", func(s *whatif.Summary) map[string]whatif.Waits { return s.Users })
	p.groups("queue", func(s *whatif.Summary) map[string]whatif.Waits { return s.Queues })
	p.WriteString("</main></body></html>\n")
	return []byte(p.String())
}

// writef escapes every string among its arguments.
func (p *page) writef(format string, args ...any) {
	for i, arg := range args {
		if text, is := arg.(string); is {
			args[i] = html.EscapeString(strings.ToValidUTF8(text, "\ufffd"))
		}
	}
	fmt.Fprintf(p, format, args...)
}

func (p *page) figures() {
	p.WriteString("<div><table><tr><td></td>")
	for _, figure := range p.summaries[0].Figures() {
		p.writef("<th>%s</th>", figure.Name)
	}
	for i, scenario := range p.scenarios {
		p.writef("</tr>\n<tr><th>%s</th>", scenario.Name)
		p.cells(p.summaries[i].Figures())
	}
	p.WriteString("</tr></table></div>\n")
	for _, scenario := range p.scenarios {
		if skipped := scenario.Outcome.Skipped; len(skipped) > 0 {
			p.writef("<p>%s, skipped: %s.</p>\n", scenario.Name, skipped.String())
		}
	}
}

func (p *page) cells(figures []whatif.Figure) {
	for _, figure := range figures {
		p.writef("<td>%s</td>", cmp.Or(figure.Value, "-"))
	}
}

// groups tabulates the users or queues that have the most jobs.
func (p *page) groups(noun string, of func(*whatif.Summary) map[string]whatif.Waits) {
	jobs := map[string]int{}
	var names []string
	for i := range p.summaries {
		for name, waits := range of(&p.summaries[i]) {
			if jobs[name] == 0 {
				names = append(names, name)
			}
			jobs[name] += waits.Jobs
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(jobs[b], jobs[a]), cmp.Compare(a, b)) })
	p.writef("<h2>By %s</h2>\n", noun)
	if len(names) > maxRows {
		p.writef("<p>The %d with the most jobs, of %d.</p>\n", maxRows, len(names))
		names = names[:maxRows]
	}
	p.WriteString("<div><table><tr><td></td><td></td>")
	for _, figure := range (whatif.Waits{}).Figures() {
		p.writef("<th>%s</th>", figure.Name)
	}
	for _, name := range names {
		p.writef("</tr>\n<tr><th rowspan=\"%d\">%.100s</th>", len(p.scenarios), name)
		for i, scenario := range p.scenarios {
			if i > 0 {
				p.WriteString("</tr><tr>")
			}
			if len(p.scenarios) == 1 {
				scenario.Name = ""
			}
			p.writef("<td>%s</td>", scenario.Name)
			p.cells(of(&p.summaries[i])[name].Figures())
		}
	}
	p.WriteString("</tr></table></div>\n")
}
