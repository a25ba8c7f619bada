package cli

import (
	"fmt"
	"time"

	"xce/cli/render"
	"xce/sched/replay/whatif"
	"xce/sched/replay/whatif/trace"
)

// simProgress keeps a line on a terminal up to date, once a simulation has run
// for long enough to need one. done clears it.
func (a *app) simProgress(jobs int) (progress whatif.Progress, done func()) {
	if !render.IsTerminal(a.stderr) {
		return nil, func() {}
	}
	const clearLine, interval = "\r\x1b[K", 500 * time.Millisecond
	due := time.Now().Add(interval)
	return func(started int) {
		if now := time.Now(); now.After(due) {
			due = now.Add(interval)
			fmt.Fprintf(a.stderr, "%ssimulating: %d of %d jobs started", clearLine, started, jobs)
		}
	}, func() { fmt.Fprint(a.stderr, clearLine) }
}

func (a *app) warnOfOutcome(outcome *whatif.Outcome) {
	if outcome.Refusal != nil {
		a.notef("warning: the policy refused jobs, which count as skipped; the first: %s", outcome.Refusal)
	}
	if outcome.NeverStarted > 0 {
		a.notef("warning: %s could never start, and the waits leave that out", plural(outcome.NeverStarted, "job"))
	}
}

func (a *app) showTraceOutcome(summary whatif.Summary, about string) error {
	return describe(a, summary, func(summary whatif.Summary) *render.Page {
		var page render.Page
		page.Add("Simulated", about)
		for _, figure := range summary.Figures() {
			page.Add(figure.Name, figure.Value)
		}
		page.Add("Skipped for", trace.Tell(summary.SkippedBy))
		return &page
	})
}
