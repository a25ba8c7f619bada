package isolate

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/reap"
	"xce/fsm/model"
)

// The kernel's memory peak includes file cache, so memory is sampled instead: often after a task starts, and then less
// often.
const (
	minSampleInterval = time.Second / 20
	maxSampleInterval = 2 * time.Second
)

// measured is the result of a task's samples so far. Host.mu guards it.
type measured struct {
	began, due time.Time // due is the time of the next sample
	used       model.Consumption
	mem        int64         // anonymous memory at the last sample
	mapped     int64         // the most memory that it has had mapped from files
	elapsed    time.Duration // from began to the last sample
}

// Sample measures the runs that are due, and returns the latest figures of every task that has been measured. live
// reports whether the host has any run.
func (h *Host) Sample() (samples []model.Sample, live bool) {
	now := time.Now()
	h.mu.Lock()
	var due [][]*Task
	for _, r := range h.runs {
		if r.isJob() && slices.ContainsFunc(r.tasks, func(t *Task) bool { return t.first.Load() != nil && now.After(t.measured.due) }) {
			due = append(due, slices.Clone(r.tasks))
		}
	}
	h.mu.Unlock()
	for _, tasks := range due {
		h.sampleRun(tasks, now)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	for r := range maps.Values(h.runs) {
		for _, t := range r.tasks {
			if m := &t.measured; m.used != (model.Consumption{}) {
				samples = append(samples, model.Sample{ID: t.id, Used: m.used, Mem: m.mem, RunPeak: r.peak, Elapsed: m.elapsed})
			}
		}
	}
	return samples, len(h.runs) > 0
}

func (h *Host) sampleRun(tasks []*Task, now time.Time) {
	mems, cpus := make([]resident, len(tasks)), make([]time.Duration, len(tasks))
	for i, t := range tasks {
		mems[i], cpus[i] = t.sample()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	r, sum := tasks[0].run, int64(0)
	for i, t := range tasks {
		if !slices.Contains(r.tasks, t) { // it has ended, and its cgroups may have been reused
			continue
		}
		m := &t.measured
		m.mem, m.mapped, sum = mems[i].anonymous, max(m.mapped, mems[i].mapped), sum+mems[i].anonymous
		m.elapsed = now.Sub(m.began)
		m.due = now.Add(min(max(m.elapsed/4, minSampleInterval), maxSampleInterval))
		m.used = model.Consumption{PeakMem: max(m.used.PeakMem, m.mem), CPU: max(m.used.CPU, cpus[i]-t.cpuBefore)}
	}
	r.peak = max(r.peak, sum)
}

// resident is memory that is in use.
type resident struct {
	anonymous int64 // not file cache, nor the kernel's own
	mapped    int64 // mapped from files
}

// sample returns a task's present memory, and the CPU time that its cgroup has used.
func (t *Task) sample() (mem resident, cpu time.Duration) {
	hier := t.host.memory
	if hier != nil {
		mem = hier.resident(t.group(hier))
	}
	if cpu = t.tracker.cpu(); hier != nil && cpu != 0 {
		return mem, cpu
	}
	byProcess := cpu == 0
	for _, pid := range t.tracker.members() {
		dir := "/proc/" + strconv.Itoa(pid)
		if hier == nil {
			status := procfs.Read(dir + "/status")
			mem.anonymous += (procfs.Number(status, "RssAnon:") + procfs.Number(status, "RssShmem:")) << 10
			mem.mapped = max(mem.mapped, procfs.Number(status, "RssFile:")<<10)
		}
		if byProcess {
			cpu += cpuOf(procfs.Read(dir + "/stat")) // this read may hang, which delays only samples
		}
	}
	return mem, cpu
}

// cpuOf parses a process's stat file, and returns its CPU time, including that of the children that it has waited for.
func cpuOf(stat string) (cpu time.Duration) {
	const utimeField, tick = 11, time.Second / 100 // counted from 0, after the name; stime, cutime and cstime follow
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	for _, field := range fields[min(utimeField, len(fields)):min(utimeField+4, len(fields))] {
		cpu += time.Duration(procfs.Number(field, "")) * tick
	}
	return cpu
}

func (h *hierarchy) resident(g cgroup) resident {
	stat := g.read("memory.stat")
	if h.unified {
		return resident{procfs.Number(stat, "anon ") + procfs.Number(stat, "shmem "), procfs.Number(stat, "file_mapped ")}
	}
	return resident{procfs.Number(stat, "total_rss ") + procfs.Number(stat, "total_shmem "), procfs.Number(stat, "total_mapped_file ")}
}

// peaks returns the peak memory, without file cache, of a task that has ended and of its run.
//
// Samples miss a short spike. The ru_maxrss of the largest process catches one, unless it is below the spawner's own
// (exit.PeakFloor) or is mostly mapped files. The result is at most cgroupPeak, the kernel's peak for the run's cgroup.
// cgroupPeak itself is used after an OOM kill, and for a run's only task if it is at most exit.PeakFloor.
func (t *Task) peaks(exit reap.Exit, cgroupPeak int64, oomKilled bool) (own, run int64) {
	own = t.measured.used.PeakMem
	switch small := cgroupPeak > 0 && cgroupPeak <= exit.PeakFloor; {
	case oomKilled, small && t.run.tasksAdded == 1:
		own = max(own, cgroupPeak)
	case own == 0:
		own = exit.Used.PeakMem
	case exit.Used.PeakMem > max(exit.PeakFloor, 2*t.measured.mapped):
		own = max(own, exit.Used.PeakMem-t.measured.mapped)
	}
	if cgroupPeak > 0 {
		own = min(own, cgroupPeak)
	}
	t.run.peak = max(t.run.peak, own)
	return own, t.run.peak
}
