package isolate

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// The kernel's own peak counts file cache, so memory is sampled: often after a task starts, and then less often.
const (
	firstSample   = time.Second / 20
	longestSample = 2 * time.Second
)

// measured is what has been seen of a task, under the host's lock.
type measured struct {
	began, due time.Time
	used       model.Consumption
	mem        int64
	mapped     int64 // the most of files
	elapsed    time.Duration
}

// Sample looks at the runs that are due for it, and returns what is known of every task that has been looked at.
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
		if !slices.Contains(r.tasks, t) { // its groups may be another's by now
			continue
		}
		m := &t.measured
		m.mem, m.mapped, sum = mems[i].anonymous, max(m.mapped, mems[i].mapped), sum+mems[i].anonymous
		m.elapsed = now.Sub(m.began)
		m.due = now.Add(min(max(m.elapsed/4, firstSample), longestSample))
		m.used = model.Consumption{PeakMem: max(m.used.PeakMem, m.mem), CPU: max(m.used.CPU, cpus[i]-t.cpuBefore)}
	}
	r.peak = max(r.peak, sum)
}

// resident is memory that is in use.
type resident struct {
	anonymous int64 // not file cache, nor the kernel's own
	mapped    int64 // of files
}

// sample returns a task's present memory, and the CPU time that has been used in its group.
func (t *Task) sample() (mem resident, cpu time.Duration) {
	in := t.host.memory
	if in != nil {
		mem = in.resident(t.group(in))
	}
	if cpu = t.tracker.cpu(); in != nil && cpu != 0 {
		return mem, cpu
	}
	byProcess := cpu == 0
	for _, pid := range t.tracker.members() {
		dir := "/proc/" + strconv.Itoa(pid)
		if in == nil {
			status := procfs.Read(dir + "/status")
			mem.anonymous += (procfs.Number(status, "RssAnon:") + procfs.Number(status, "RssShmem:")) << 10
			mem.mapped = max(mem.mapped, procfs.Number(status, "RssFile:")<<10)
		}
		if byProcess {
			cpu += cpuOf(procfs.Read(dir + "/stat")) // which may hang, and then holds up only samples
		}
	}
	return mem, cpu
}

// cpuOf returns the time of a process, with that of the children that it has waited for.
func cpuOf(stat string) (cpu time.Duration) {
	const firstTime, tick = 11, time.Second / 100 // counted from the field after the name
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	for _, field := range fields[min(firstTime, len(fields)):min(firstTime+4, len(fields))] {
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

// peaks returns the most memory that a task that has ended had, and that its run has had, without file cache.
//
// Samples miss a short spike, which the largest process's own peak catches unless it is below its
// spawner's, or is mostly mapped files. Neither can be above the kernel's peak, and where that is small it is the best figure.
func (t *Task) peaks(exit spawn.Exit, kernel int64, atLimit bool) (own, run int64) {
	own = t.measured.used.PeakMem
	switch small := kernel > 0 && kernel <= exit.PeakFloor; {
	case atLimit, small && t.run.tasksAdded == 1:
		own = max(own, kernel)
	case own == 0:
		own = exit.Used.PeakMem
	case exit.Used.PeakMem > max(exit.PeakFloor, 2*t.measured.mapped):
		own = max(own, exit.Used.PeakMem-t.measured.mapped)
	}
	if kernel > 0 {
		own = min(own, kernel)
	}
	t.run.peak = max(t.run.peak, own)
	return own, t.run.peak
}
