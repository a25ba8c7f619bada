package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"xce/cli/base"
	"xce/cli/format"
	"xce/cli/render"
	"xce/sched/replay/whatif"
	simreport "xce/sched/replay/whatif/report"
)

// showProgress keeps a line on a terminal up to date, once a simulation has run
// for long enough to need one. done clears it.
func showProgress(a *base.App, outOf string) (progress whatif.Progress, done func()) {
	if !render.IsTerminal(a.Stderr) {
		return nil, func() {}
	}
	const clearLine, interval = "\r\x1b[K", 500 * time.Millisecond
	due := time.Now().Add(interval)
	return func(started int) {
		if now := time.Now(); now.After(due) {
			due = now.Add(interval)
			fmt.Fprintf(a.Stderr, "%ssimulating: %d%s jobs started", clearLine, started, outOf)
		}
	}, func() { fmt.Fprint(a.Stderr, clearLine) }
}

func warnOfOutcome(a *base.App, outcome *whatif.Outcome) {
	if outcome.Refusal != nil {
		a.Notef("warning: the policy refused jobs, which count as skipped; the first: %s", outcome.Refusal)
	}
	if outcome.NeverStarted > 0 {
		a.Notef("warning: %s could never start, and the waits leave that out", format.Plural(outcome.NeverStarted, "job"))
	}
}

func showTraceOutcome(a *base.App, summary whatif.Summary, subtitle string) error {
	return base.PrintPage(a, summary, func(summary whatif.Summary) *render.Page {
		var page render.Page
		page.Add("Simulated", subtitle)
		for _, figure := range summary.Figures() {
			page.Add(figure.Name, figure.Value)
		}
		page.Add("Skipped for", summary.SkippedBy.String())
		return &page
	})
}

const reportUsage = "write a page with plots to `FILE.html`"

// checkReportPath refuses, before any long work, a report that would replace an input or has no folder.
func checkReportPath(name string, inputs []string) error {
	if name == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(name)); err != nil {
		return base.CannotWrite(name, err)
	}
	target, _ := os.Stat(name)
	for _, input := range inputs {
		if source, _ := os.Stat(input); os.SameFile(source, target) {
			return base.Usagef("--report would overwrite %s; name another file, such as report.html", input)
		}
	}
	return nil
}

func writeReport(name, input, subtitle string, scenarios ...simreport.Scenario) error {
	if name == "" {
		return nil
	}
	page := simreport.Page("Simulation of "+filepath.Base(base.FileLabel(input)), subtitle, scenarios...)
	return base.CannotWrite(name, os.WriteFile(name, page, 0o666))
}
