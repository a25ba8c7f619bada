package describe

import (
	"cmp"
	"math"
	"slices"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

const (
	// maxUsageLag is how out of date a running job's usage may be before it counts as missing.
	maxUsageLag = 30 * time.Second
	// maxSampleAge bounds the time since a sample reached the leader. It is below maxUsageLag, since a sample first waits on its host.
	maxSampleAge = 20 * time.Second
)

// WithSamples sets the source of running jobs' usage samples, and returns d.
func (d *Jobs) WithSamples(of func(host string) model.HostSamples) *Jobs {
	d.samplesOf = of
	return d
}

// liveTask is a task that has not ended.
type liveTask struct {
	id      model.TaskID
	sample  *model.RatedSample // nil if there is none
	missing bool               // it should have a recent sample by now, and has none
}

// liveTasksOnHost returns a run's tasks on one host, other than those of hooks.
func (d *Jobs) liveTasksOnHost(run *model.Run, host string) (tasks []liveTask) {
	if run.Ended != 0 {
		return nil
	}
	var samples model.HostSamples
	if d.samplesOf != nil {
		samples = d.samplesOf(host)
	}
	for task := range d.view.TasksOf(run.ID, host) {
		if task.ID.Step == model.HookStep {
			continue
		}
		live := liveTask{id: task.ID, sample: samples.Of(task.ID), missing: samples.Age > maxSampleAge}
		if live.sample == nil {
			worker := d.view.Host(host)
			live.missing = worker.Format < model.Format2 || worker.Absent || task.Started && d.taskAge(task.ID) > maxUsageLag
		}
		tasks = append(tasks, live)
	}
	return tasks
}

// taskAge returns how long ago a task was told to start.
func (d *Jobs) taskAge(id model.TaskID) time.Duration {
	run := d.view.Run(id.Run.Ref)
	return d.now.Sub(max(d.view.Step(id.Run.Ref, id.Step).Started, run.Started.Add(run.PrologTime)))
}

// usage adds up what runs have used: the tasks that have ended by their
// records, and the others by their samples.
type usage struct {
	model.Consumption
	slots, mem, memCap int64 // the largest of any one run

	slotSeconds, cpuSeconds float64 // of the runs that have been measured, as of now

	sampled, noRate    bool // some task has a sample; some sample has no CPU rate yet
	memNow, milliCores int64
	missing, tooNew    []string // hosts with a task whose sample is overdue; hosts with a task that is too new to have one
}

func (d *Jobs) addUse(row *api.Job, run *model.Run) {
	var used usage
	used.add(d, run)
	used.fill(row)
}

func (u *usage) add(d *Jobs, run *model.Run) {
	used, slots := run.Used, int64(0)
	var cpuSinceSamples float64 // CPU seconds since the samples were taken, estimated from each task's last rate
	for i := range run.Allocation.Shares {
		share, memNow := &run.Allocation.Shares[i], int64(0)
		for _, task := range d.liveTasksOnHost(run, share.Host) {
			s := task.sample
			if task.missing {
				u.missing = append(u.missing, share.Host)
			} else if s == nil {
				u.tooNew = append(u.tooNew, share.Host)
			}
			if s == nil {
				continue
			}
			used = model.Consumption{PeakMem: max(used.PeakMem, s.RunPeak, s.Used.PeakMem), CPU: used.CPU + s.Used.CPU}
			memNow, u.sampled, u.noRate = memNow+s.Mem, true, u.noRate || s.MilliCores == model.NoRate
			if s.MilliCores > 0 && !run.Suspended() {
				u.milliCores += s.MilliCores
				cpuSinceSamples += float64(s.MilliCores) / 1000 * min(max(d.taskAge(task.id)-s.Elapsed, 0), maxUsageLag).Seconds()
			}
		}
		slots += share.Amounts.Get(model.Slots)
		u.memNow, u.mem, u.memCap = max(u.memNow, memNow), max(u.mem, share.Amounts.Get(model.Mem)), max(u.memCap, share.MemCap)
	}
	u.PeakMem, u.CPU, u.slots = max(u.PeakMem, used.PeakMem, u.memNow), u.CPU+used.CPU, max(u.slots, slots)
	if run.Reason == model.HostLost && len(run.UnconfirmedHosts) == 0 && run.Ran {
		u.missing = append(u.missing, run.Allocation.Hosts()...) // one of these hosts lost its tasks, and with them their figures
	}
	u.missing = append(u.missing, run.UnconfirmedHosts...)
	if used != (model.Consumption{}) {
		u.slotSeconds += float64(slots) * run.RunTime(d.now).Seconds()
		u.cpuSeconds += used.CPU.Seconds() + cpuSinceSamples
	}
}

func (u *usage) fill(row *api.Job) {
	if u.slots == 0 {
		return
	}
	row.PeakMem, row.CPUTime, row.Use = u.PeakMem, api.SecondsOf(u.CPU), &api.Use{Slots: u.slots, Mem: u.mem}
	if u.Consumption == (model.Consumption{}) {
		u.missing = append(u.missing, u.tooNew...)
	}
	if slices.Sort(u.missing); len(u.missing) > 0 {
		row.Use.Unmeasured = slices.Compact(u.missing)
		return
	}
	row.Use.CPUEfficiency = ratio(u.cpuSeconds, u.slotSeconds)
	if u.PeakMem > 0 {
		row.Use.MemEfficiency = ratio(float64(u.PeakMem), float64(cmp.Or(u.mem, u.memCap)))
	}
	if u.sampled {
		row.MemNow = new(u.memNow)
	}
	if u.sampled && !u.noRate {
		row.Use.CPUNow = ratio(float64(u.milliCores), 1000)
	}
}

// ratio is to four decimal places, and nil if the divisor is 0.
func ratio(part, whole float64) *float64 {
	if whole <= 0 {
		return nil
	}
	return new(math.Round(part/whole*1e4) / 1e4)
}
