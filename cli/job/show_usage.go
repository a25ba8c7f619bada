package job

import (
	"cmp"
	"fmt"

	"xce/agent/api"
	"xce/cli/format"
	"xce/cli/render"
	"xce/fsm/model/units"
)

const unknown = "unknown"

// addUsage describes what a job has used, and how much of its request that is.
func addUsage(page *render.Page, job api.Job) {
	use := cmp.Or(job.Use, &api.Use{})
	cpu, peak := format.Elapsed(job.CPUTime), format.Size(job.PeakMem)
	if len(use.Unmeasured) > 0 {
		cpu, peak = lowerBound(cpu), lowerBound(peak)
	}
	page.Add("CPU time", cpu)
	if use.CPUNow != nil {
		page.Add("CPU now", fmt.Sprintf("%.2f processors busy", *use.CPUNow))
	}
	where := ""
	if job.Array != nil {
		where = " in its largest element"
	} else if len(job.Hosts) > 1 {
		where = " on its fullest host"
	}
	if job.MemNow != nil {
		page.Add("Memory now", units.Size(*job.MemNow)+where)
	}
	if job.PeakMem > 0 {
		peak += where
	}
	page.Add("Peak memory", peak)
	if len(use.Unmeasured) > 0 {
		page.Add("Unmeasured", "no recent figures from "+format.Hosts(use.Unmeasured))
	}

	var parts []string
	if use.CPUEfficiency != nil {
		parts = append(parts, fmt.Sprintf("CPU: %s of %s", formatPercent(*use.CPUEfficiency), format.Plural(use.Slots, "slot")))
	}
	if use.MemEfficiency != nil && use.Mem > 0 {
		parts = append(parts, fmt.Sprintf("memory: %s of %s", formatPercent(*use.MemEfficiency), format.Size(use.Mem)))
	} else if use.MemEfficiency != nil {
		parts = append(parts, fmt.Sprintf("memory: %s of its cap", formatPercent(*use.MemEfficiency)))
	}
	if job.TimeLimit != nil && job.RunTime > 0 && job.Array == nil {
		parts = append(parts, fmt.Sprintf("time: %s of %s", formatPercent(float64(job.RunTime / *job.TimeLimit)), format.TimeLimit(job.TimeLimit)))
	}
	page.Add("Request used", parts...)
}

func lowerBound(figure string) string {
	if figure == "" {
		return unknown
	}
	return "at least " + figure
}

func formatPercent(fraction float64) string {
	if fraction > 0 && fraction < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// formatStepUsage returns the text that is appended to a step's line.
func formatStepUsage(use *api.StepUse) string {
	if use == nil {
		return ""
	}
	text := fmt.Sprintf(", CPU time %s, peak memory %s", cmp.Or(format.Elapsed(use.CPUTime), "0s"), units.Size(use.MaxPeak))
	if use.Tasks > 1 {
		text += fmt.Sprintf(" in rank %d", use.MaxRank)
	}
	return text
}
