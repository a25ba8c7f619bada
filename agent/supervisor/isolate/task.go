package isolate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/devices"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/reap"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// Task is the processes of one task. Its methods must not be called concurrently.
type Task struct {
	Isolation spawn.Isolation

	host        *Host
	id          model.TaskID
	run         *run
	name        string
	tracker     tracker
	first       atomic.Pointer[reap.Child] // its first process; nil until Started
	notReusable bool                       // it was frozen or killed, or a process outlived its first

	usesCopier bool // its output files are written by a spawn.Copier

	step *boundStep // nil if it has no binding
	rank int        // its index in step.tasks

	measured  measured
	cpuBefore time.Duration // CPU time that earlier tasks have used in its reused cgroup
}

// Add makes a task's cgroups, and chooses its CPUs. A process with no slots is a hook or a self-test, and is not limited.
func (h *Host) Add(p *protocol.Process) (*Task, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	assignment := h.cpuAssignmentFor(p)
	r, reused, err := h.findOrAddRun(p, assignment)
	if err != nil {
		h.releaseIdleCPUs(p.ID.Run)
		return nil, err
	}
	t := &Task{host: h, id: p.ID, run: r, name: "task-" + strconv.Itoa(r.tasksAdded)}
	t.measured.began = time.Now()
	t.measured.due = t.measured.began.Add(minSampleInterval)
	if t.Isolation.Reused = reused; reused {
		t.cpuBefore = r.cpuUsed
	}
	r.files.keepOpen(reused)
	r.tasks, r.tasksAdded = append(r.tasks, t), r.tasksAdded+1
	if h.devices != nil && len(p.DeniedDevices) > 0 && r.denied == "" {
		err = t.denyDevicesLate(p.DeniedDevices)
	}
	for hier := range h.hierarchiesOf(r) {
		g := t.group(hier)
		if !reused && t.hasOwnGroup(hier) {
			err = cmp.Or(err, g.make())
		}
		if hier.unified {
			t.Isolation.Unified = string(g)
		} else {
			t.Isolation.Legacy = append(t.Isolation.Legacy, string(g))
		}
	}
	switch hier := h.tracking; {
	case hier == nil:
		processTree := h.processTrees.track(t)
		t.tracker, t.Isolation.Mark = processTree, uint64(processTree.mark)
	case hier.unified:
		t.tracker = unifiedTracker{t.group(hier), &r.files}
	default:
		t.tracker = freezerTracker{t.group(hier)}
	}
	if assignment == nil {
		h.refreshMachine()
		t.Isolation.Affinity = h.machine.Threads.Words() // a hook's cpuset may be wider than the agent's affinity
	} else if err == nil {
		if bindErr := t.bind(assignment, p); bindErr != nil {
			err = &spawn.Failure{Detail: bindErr.Error()}
		}
	}
	if err != nil {
		t.leaveRun(false)
		return nil, err
	}
	return t, nil
}

// denyDevicesLate denies devices to a new task of a run that started before this host denied any. The run's earlier
// tasks stay as they are, since their variables use the host's numbering of the GPUs.
func (t *Task) denyDevicesLate(deny []protocol.DeviceRange) error {
	hier := t.host.devices
	g := t.group(hier)
	if !hier.unified { // in v1 the run had no devices cgroup, so the new one holds only the later tasks
		t.run.denied = fmt.Sprint(deny)
	}
	return cmp.Or(g.make(), devices.Deny(string(g), hier.unified, deny))
}

// hasOwnGroup reports whether each task has a cgroup of its own in a hierarchy, beneath its run's.
func (t *Task) hasOwnGroup(hier *hierarchy) bool {
	return hier == t.host.tracking || hier == t.host.memory
}

func (t *Task) group(hier *hierarchy) cgroup {
	if t.hasOwnGroup(hier) {
		return t.host.runGroup(hier, t.run).child(t.name)
	}
	return t.host.runGroup(hier, t.run)
}

const copierGroup = "copier"

// CopierGroups returns the cgroups for the copier, which writes the run's output files. The copier is under the run's
// limits but in none of its tasks, since it has output to write after they end.
func (t *Task) CopierGroups() (groups []string, err error) {
	h, r := t.host, t.run
	h.mu.Lock()
	defer h.mu.Unlock()
	t.usesCopier, r.hasCopier = true, true
	for hier := range h.hierarchiesOf(r) {
		g := h.runGroup(hier, r)
		if t.hasOwnGroup(hier) {
			g = g.child(copierGroup)
			err = cmp.Or(err, g.make())
		}
		groups = append(groups, string(g))
	}
	return groups, err
}

// Started records the first process.
func (t *Task) Started(first *reap.Child) {
	t.first.Store(first)
	if h := t.host; h.needsRebalance.Load() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.rebalance()
	}
}

// Signal signals each of the task's processes once. It signals the first process's group in one call, which no fork can
// escape, and then each process that has left that group.
func (t *Task) Signal(sig unix.Signal) {
	first, members := t.first.Load(), t.tracker.members()
	if first.SignalGroup(sig) {
		members = slices.DeleteFunc(members, func(pid int) bool {
			group, err := unix.Getpgid(pid)
			return err != nil || group == first.PID
		})
	}
	signalEach(members, sig)
}

// Freeze suspends or resumes the processes.
func (t *Task) Freeze(frozen bool) {
	t.notReusable = true
	t.tracker.freeze(frozen)
}

// Kill sends SIGKILL to all the processes. It may miss one that is being forked.
func (t *Task) Kill() {
	t.notReusable = true
	t.tracker.kill()
	t.first.Load().SignalGroup(unix.SIGKILL) // in case it has left its cgroup, as a process that runs as root can
}

// Usage is what a task's processes have used.
type Usage struct {
	model.Consumption        // as in a model.Status: PeakMem is the run's
	OwnPeak           int64  // the task's own peak memory; 0 if it equals PeakMem
	OverMemory        string // why the kernel killed a process for memory, if it did
	OOMKills          int64  // how many of its processes the OOM killer has killed
}

// Release frees the task's cgroups and threads, unless it still has a process. Call it after the first process has
// exited.
func (t *Task) Release(first reap.Exit) (usage Usage, released bool) {
	if !t.tracker.empty() {
		t.notReusable = true
		return usage, false
	}
	h, r := t.host, t.run
	if t.notReusable {
		h.reaper.Collect() // or the killed processes would still show as zombies
	}
	cpu, peak := t.tracker.cpu(), int64(0)
	if h.memory != nil && r.isJob() {
		peak = h.memory.memoryPeak(&r.files, h.runGroup(h.memory, r))
		if t.wasOOMKilled() || t.usesCopier && h.memory.oomKills(&r.files, h.runGroup(h.memory, r).child(copierGroup)) > 0 {
			usage.OverMemory, usage.OOMKills = r.explainOOMKill(peak), h.memory.oomKills(&r.files, t.group(h.memory))
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	usage.CPU, r.cpuUsed = max(cpu-t.cpuBefore, t.measured.used.CPU, first.Used.CPU), cpu
	if usage.OwnPeak, usage.PeakMem = t.peaks(first, peak, usage.OverMemory != ""); usage.OwnPeak == usage.PeakMem {
		usage.OwnPeak = 0
	}
	peakIsSmall := h.memory == nil || peak > 0 && peak <= reusablePeak
	t.leaveRun(len(h.all) > 0 && r.slots == 1 && r.tasksAdded == 1 && !r.hasCopier && peakIsSmall && !t.notReusable && usage.OverMemory == "")
	return usage, true
}

// Abandon is Release for a task that never started. noMemory says that its launch failed with ENOMEM.
func (t *Task) Abandon(noMemory bool) (usage Usage) {
	h, r := t.host, t.run
	if h.memory != nil && r.isJob() && (t.wasOOMKilled() || noMemory && r.memCap > 0) {
		usage.OverMemory = r.explainOOMKill(0)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	t.leaveRun(false)
	return usage
}

// wasOOMKilled reports whether the OOM killer has killed one of the task's processes.
func (t *Task) wasOOMKilled() bool {
	return t.host.memory.oomKills(&t.run.files, t.group(t.host.memory)) > 0
}

// leaveRun removes the task from its run, and frees the run if this was its last task.
func (t *Task) leaveRun(reusable bool) {
	h, r := t.host, t.run
	for hier := range h.hierarchiesOf(r) {
		if !reusable && t.hasOwnGroup(hier) {
			t.group(hier).remove() // if this fails, the removal of the run's cgroup tries again
		}
	}
	t.unbind(h.cpuAssignments[r.id])
	delete(h.suspended, t.id)
	if r.tasks = slices.DeleteFunc(r.tasks, func(other *Task) bool { return other == t }); len(r.tasks) == 0 {
		h.removeRun(r, reusable)
	}
	if h.needsRebalance.Load() {
		h.rebalance()
	}
}

// explainOOMKill explains which limit caused an OOM kill. The kernel does not say, so it is inferred from the run's peak.
func (r *run) explainOOMKill(peak int64) string {
	switch {
	case r.memCap > 0 && cmp.Or(peak, r.memCap) >= r.memCap-r.memCap/8:
		return fmt.Sprintf("a process was killed at the job's memory limit of %s", units.Size(r.memCap))
	case r.unreserved:
		return "a process was killed when the host ran out of memory for jobs that reserve none; ask for enough with --mem"
	}
	return "a process was killed when the host ran out of memory, though the job was within its limit"
}
