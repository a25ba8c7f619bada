package jobs

import (
	"fmt"

	"xce/agent/api"
	"xce/cli/compat/table"
	"xce/cli/slurm/report"
)

// usageFields returns the sacct and sstat fields for a step's resource use. They are blank unless some task has been measured.
// The function mean returns a step's average memory per task, and its total.
func usageFields(formatSize func(int64) string, mean func(*api.StepUse) (average, total int64)) []table.Field[record] {
	ifMeasured := func(text func(*api.StepUse) string) func(record) string {
		return func(r record) string {
			if r.step == nil || r.step.Use == nil {
				return ""
			}
			return text(r.step.Use)
		}
	}
	tres := func(cpu api.Seconds, mem int64) string {
		return fmt.Sprintf("cpu=%s,mem=%s", report.Duration(cpu), formatSize(mem))
	}
	aveCPU := func(u *api.StepUse) api.Seconds { return u.CPUTime / api.Seconds(u.Tasks) }
	aveRSS := func(u *api.StepUse) int64 { average, _ := mean(u); return average }
	return []table.Field[record]{
		report.Column("AveCPU", 10, ifMeasured(func(u *api.StepUse) string { return report.Duration(aveCPU(u)) })),
		report.Column("AveRSS", 10, ifMeasured(func(u *api.StepUse) string { return formatSize(aveRSS(u)) })),
		report.Column("MaxRSS", 10, ifMeasured(func(u *api.StepUse) string { return formatSize(u.MaxPeak) })),
		report.Column("MaxRSSNode", 10, ifMeasured(func(u *api.StepUse) string { return u.MaxHost })),
		report.Column("MaxRSSTask", 10, ifMeasured(func(u *api.StepUse) string { return report.Number(u.MaxRank) })),
		report.Column("MinCPU", 10, ifMeasured(func(u *api.StepUse) string { return report.Duration(u.MinCPUTime) })),
		report.Column("MinCPUNode", 10, ifMeasured(func(u *api.StepUse) string { return u.MinCPUHost })),
		report.Column("MinCPUTask", 10, ifMeasured(func(u *api.StepUse) string { return report.Number(u.MinCPURank) })),
		report.Column("TRESUsageInAve", 14, ifMeasured(func(u *api.StepUse) string { return tres(aveCPU(u), aveRSS(u)) })),
		report.Column("TRESUsageInMax", 14, ifMeasured(func(u *api.StepUse) string { return "mem=" + formatSize(u.MaxPeak) })),
		report.Column("TRESUsageInTot", 14, ifMeasured(func(u *api.StepUse) string { _, total := mean(u); return tres(u.CPUTime, total) })),
	}
}

func meanOfPeaks(u *api.StepUse) (average, total int64) {
	return u.SumOfPeaks / int64(u.Tasks), u.SumOfPeaks
}

// totalCPU is blank if the measurements are gone, because a host was lost or the job's record has expired.
func (r record) totalCPU() string {
	switch {
	case r.step != nil && r.step.Use != nil:
		return report.CPUDuration(r.step.Use.CPUTime)
	case r.step == nil && r.measured():
		return report.CPUDuration(r.CPUTime)
	}
	return report.If(r.expired || r.state == nodeFail, "", report.CPUDuration(0))
}

func (j *job) measured() bool { return j.CPUTime > 0 || j.PeakMem > 0 }
