package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xce/cli/render"
	"xce/sched/replay"
	"xce/sched/replay/whatif"
	simreport "xce/sched/replay/whatif/report"
)

type simComparison struct {
	Recorded  whatif.Summary `json:"recorded"`
	Simulated whatif.Summary `json:"simulated"`
	Guessed   int            `json:"guessed_run_times"`
}

// simCompare decides a recording afresh under policy files, and prints both outcomes.
func (a *app) simCompare(name string, recording *replay.Recording, configs []string, reportName string) error {
	if err := checkReport(reportName, append(configs, name)); err != nil {
		return err
	}
	files, err := a.readPolicyFiles(configs)
	if err != nil {
		return err
	}
	progress, done := a.simProgress("")
	c, err := whatif.Rerun(recording, files, progress)
	if done(); err != nil {
		return err
	}
	if c.Unfit != nil {
		a.notef("warning: part of the recording keeps its own policy, which the new sections do not fit: %s", c.Unfit)
	}
	if len(c.Strangers) > 0 {
		a.notef("warning: the recording has no job of %s, whom the new sections name; if it was made with --anonymize, its users are user1, user2 and so on", strings.Join(c.Strangers, ", "))
	}
	if c.Guessed > 0 {
		a.notef("warning: guessed the run time of %s that the recording does not see to the end", plural(c.Guessed, "job"))
	}
	if waiting := c.Recorded.NeverStarted; waiting > 0 {
		a.notef("warning: %s still waited when the recording ended, and the recorded waits leave that out", plural(waiting, "job"))
	}
	a.warnOfOutcome(c.Simulated)
	about := "as recorded, and decided afresh"
	if len(configs) > 0 {
		about += " with " + strings.Join(configs, ", ")
	}
	sides := []simreport.Side{{Name: "Recorded", Outcome: c.Recorded}, {Name: "Simulated", Outcome: c.Simulated}}
	if err := writeReport(reportName, name, about, sides...); err != nil {
		return err
	}
	both := simComparison{c.Recorded.Summary(), c.Simulated.Summary(), c.Guessed}
	if a.json {
		return render.JSON(a.stdout, both)
	}
	if err := a.compareFigures(&both.Recorded, &both.Simulated); err != nil {
		return err
	}
	if err := a.compareGroups("USER", both.Recorded.Users, both.Simulated.Users); err != nil {
		return err
	}
	return a.compareGroups("QUEUE", both.Recorded.Queues, both.Simulated.Queues)
}

func (a *app) compareFigures(recorded, simulated *whatif.Summary) error {
	table := render.NewTable(a.stdout, true, "FIGURE", "RECORDED", "SIMULATED")
	after := simulated.Figures()
	for i, before := range recorded.Figures() {
		table.Row(before.Name, before.Value, after[i].Value)
	}
	for _, reason := range keysOfBoth(recorded.SkippedBy, simulated.SkippedBy) {
		table.Row("  "+reason, fmt.Sprint(recorded.SkippedBy[reason]), fmt.Sprint(simulated.SkippedBy[reason]))
	}
	return table.Flush()
}

// compareGroups writes each figure as "recorded -> simulated".
func (a *app) compareGroups(heading string, recorded, simulated map[string]whatif.Waits) error {
	fmt.Fprintln(a.stdout)
	table := render.NewTable(a.stdout, true, heading, "JOBS", "MEAN_WAIT", "LONGEST_WAIT", "SLOWDOWN")
	for _, name := range keysOfBoth(recorded, simulated) {
		row, after := []string{name}, simulated[name].Figures()
		for i, before := range recorded[name].Figures() {
			row = append(row, cmp.Or(before.Value, "none")+" -> "+cmp.Or(after[i].Value, "none"))
		}
		table.Row(row...)
	}
	return table.Flush()
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
