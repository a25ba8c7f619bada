package status

import (
	"fmt"

	"xce/agent/api"
)

// useFields returns the sacct and sstat fields for a step's resource use. They are blank unless some task has been measured.
// Size formats an amount of memory, and mean returns a step's average and total memory.
func useFields(size func(int64) string, mean func(*api.StepUse) (average, total int64)) []tableField[record] {
	measured := func(text func(*api.StepUse) string) func(record) string {
		return func(r record) string {
			if r.step == nil || r.step.Use == nil {
				return ""
			}
			return text(r.step.Use)
		}
	}
	tres := func(cpu api.Seconds, mem int64) string {
		return fmt.Sprintf("cpu=%s,mem=%s", formatDuration(cpu), size(mem))
	}
	aveCPU := func(u *api.StepUse) api.Seconds { return u.CPUTime / api.Seconds(u.Tasks) }
	aveRSS := func(u *api.StepUse) int64 { average, _ := mean(u); return average }
	return []tableField[record]{
		{"AveCPU", 10, measured(func(u *api.StepUse) string { return formatDuration(aveCPU(u)) })},
		{"AveRSS", 10, measured(func(u *api.StepUse) string { return size(aveRSS(u)) })},
		{"MaxRSS", 10, measured(func(u *api.StepUse) string { return size(u.MaxPeak) })},
		{"MaxRSSNode", 10, measured(func(u *api.StepUse) string { return u.MaxHost })},
		{"MaxRSSTask", 10, measured(func(u *api.StepUse) string { return number(u.MaxRank) })},
		{"MinCPU", 10, measured(func(u *api.StepUse) string { return formatDuration(u.MinCPUTime) })},
		{"MinCPUNode", 10, measured(func(u *api.StepUse) string { return u.MinCPUHost })},
		{"MinCPUTask", 10, measured(func(u *api.StepUse) string { return number(u.MinCPURank) })},
		{"TRESUsageInAve", 14, measured(func(u *api.StepUse) string { return tres(aveCPU(u), aveRSS(u)) })},
		{"TRESUsageInMax", 14, measured(func(u *api.StepUse) string { return "mem=" + size(u.MaxPeak) })},
		{"TRESUsageInTot", 14, measured(func(u *api.StepUse) string { _, total := mean(u); return tres(u.CPUTime, total) })},
	}
}

func meanOfPeaks(u *api.StepUse) (average, total int64) {
	return u.SumOfPeaks / int64(u.Tasks), u.SumOfPeaks
}

// totalCPU is blank where the figures were lost, with a host or with the record.
func (r record) totalCPU() string {
	switch {
	case r.step != nil && r.step.Use != nil:
		return cpuDuration(r.step.Use.CPUTime)
	case r.step == nil && r.measured():
		return cpuDuration(r.CPUTime)
	}
	return ifElse(r.expired || r.state == nodeFail, "", cpuDuration(0))
}

func (j *job) measured() bool { return j.CPUTime > 0 || j.PeakMem > 0 }
