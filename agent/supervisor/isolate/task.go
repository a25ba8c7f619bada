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
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// Task is the processes of one task. Its methods are for one goroutine at a time.
type Task struct {
	Container spawn.Container

	host      *Host
	id        model.TaskID
	run       *run
	name      string
	tracker   tracker
	first     atomic.Pointer[spawn.Child]
	disturbed bool // it was frozen or killed, or something outlived its first process

	copied bool // its output goes through a copier

	step *boundStep // nil if it has no binding
	rank int        // in that

	measured  measured
	cpuBefore time.Duration // that earlier tasks have used in its group
}

// Add makes the cgroups of a task. One of no slots is the host's own, such as a hook.
func (h *Host) Add(p *protocol.Process) (*Task, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	cpus := h.cpuAssignmentFor(p)
	r, reused, err := h.join(p, cpus)
	if err != nil {
		h.releaseIdleCPUs(p.ID.Run)
		return nil, err
	}
	t := &Task{host: h, id: p.ID, run: r, name: "task-" + strconv.Itoa(r.tasksAdded)}
	t.measured.began = time.Now()
	t.measured.due = t.measured.began.Add(firstSample)
	if t.Container.Reused = reused; reused {
		t.cpuBefore = r.cpuUsed
	}
	r.files.keepOpen(reused)
	r.tasks, r.tasksAdded = append(r.tasks, t), r.tasksAdded+1
	if h.devices != nil && len(p.Deny) > 0 && r.denied == "" {
		err = t.fenceLate(p.Deny)
	}
	for in := range h.hierarchiesOf(r) {
		g := t.group(in)
		if !reused && t.hasGroup(in) {
			err = cmp.Or(err, g.make())
		}
		if in.unified {
			t.Container.Unified = string(g)
		} else {
			t.Container.Legacy = append(t.Container.Legacy, string(g))
		}
	}
	switch in := h.tracking; {
	case in == nil:
		processTree := h.processTrees.track(t)
		t.tracker, t.Container.Mark = processTree, uint64(processTree.mark)
	case in.unified:
		t.tracker = unifiedTracker{t.group(in), &r.files}
	default:
		t.tracker = freezerTracker{t.group(in)}
	}
	if cpus == nil {
		h.refreshMachine()
		t.Container.Affinity = h.machine.Threads.Words() // a hook's cpuset may be wider than the agent's affinity
	} else if err == nil {
		if unmet := t.bind(cpus, p); unmet != nil {
			err = &spawn.Failure{Detail: unmet.Error()}
		}
	}
	if err != nil {
		t.leave(false)
		return nil, err
	}
	return t, nil
}

// fenceLate fences a task whose run began before its host fenced any. The earlier tasks
// stay as they are, since they know their GPUs by the host's numbers.
func (t *Task) fenceLate(deny []protocol.DeviceRange) error {
	in := t.host.devices
	g := t.group(in)
	if !in.unified { // there the run had no group, so only the tasks from now on are in it
		t.run.denied = fmt.Sprint(deny)
	}
	return cmp.Or(g.make(), devices.Deny(string(g), in.unified, deny))
}

// hasGroup reports whether tasks have groups of their own in a hierarchy.
func (t *Task) hasGroup(in *hierarchy) bool { return in == t.host.tracking || in == t.host.memory }

func (t *Task) group(in *hierarchy) cgroup {
	if t.hasGroup(in) {
		return t.host.path(in, t.run).child(t.name)
	}
	return t.host.path(in, t.run)
}

const copierGroup = "copier"

// CopierGroups returns those for the process that writes the run's output files. It
// is held to the run's limits, and is none of its tasks: it has work to finish after them.
func (t *Task) CopierGroups() (groups []string, err error) {
	h, r := t.host, t.run
	h.mu.Lock()
	defer h.mu.Unlock()
	t.copied, r.hasCopier = true, true
	for in := range h.hierarchiesOf(r) {
		g := h.path(in, r)
		if t.hasGroup(in) {
			g = g.child(copierGroup)
			err = cmp.Or(err, g.make())
		}
		groups = append(groups, string(g))
	}
	return groups, err
}

// Started records the first process.
func (t *Task) Started(first *spawn.Child) {
	t.first.Store(first)
	if h := t.host; h.needsRebalance.Load() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.rebalance()
	}
}

// Signal reaches each process once: the first one's group in a single call,
// which no fork can slip through, and then those that have left the group.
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
	t.disturbed = true
	t.tracker.freeze(frozen)
}

// Kill sends SIGKILL to all the processes. It may miss one that is being forked.
func (t *Task) Kill() {
	t.disturbed = true
	t.tracker.kill()
	t.first.Load().SignalGroup(unix.SIGKILL) // root can leave any cgroup
}

// Usage is what a task's processes have used.
type Usage struct {
	model.Consumption // as in a Status
	OwnPeak           int64
	OverMemory        string // why the kernel killed a process for memory, if it did
	OOMKills          int64
}

// Release frees the task's cgroups and threads, unless it still has a process. It follows the end of the first.
func (t *Task) Release(first spawn.Exit) (usage Usage, released bool) {
	if !t.tracker.empty() {
		t.disturbed = true
		return usage, false
	}
	h, r := t.host, t.run
	if t.disturbed {
		h.reaper.Collect() // or they would still show as zombies
	}
	cpu, peak := t.tracker.cpu(), int64(0)
	if h.memory != nil && r.isJob() {
		peak = h.memory.memoryPeak(&r.files, h.path(h.memory, r))
		if t.lostProcess() || t.copied && h.memory.oomKills(&r.files, h.path(h.memory, r).child(copierGroup)) > 0 {
			usage.OverMemory, usage.OOMKills = r.overMemory(peak), h.memory.oomKills(&r.files, t.group(h.memory))
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	usage.CPU, r.cpuUsed = max(cpu-t.cpuBefore, t.measured.used.CPU, first.Used.CPU), cpu
	if usage.OwnPeak, usage.PeakMem = t.peaks(first, peak, usage.OverMemory != ""); usage.OwnPeak == usage.PeakMem {
		usage.OwnPeak = 0
	}
	small := h.memory == nil || peak > 0 && peak <= reusablePeak
	t.leave(len(h.all) > 0 && r.slots == 1 && r.tasksAdded == 1 && !r.hasCopier && small && !t.disturbed && usage.OverMemory == "")
	return usage, true
}

// Abandon is Release for a task that never started. NoMemory says that its launch failed for lack of that.
func (t *Task) Abandon(noMemory bool) (usage Usage) {
	h, r := t.host, t.run
	if h.memory != nil && r.isJob() && (t.lostProcess() || noMemory && r.memCap > 0) {
		usage.OverMemory = r.overMemory(0)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	t.leave(false)
	return usage
}

func (t *Task) lostProcess() bool {
	return t.host.memory.oomKills(&t.run.files, t.group(t.host.memory)) > 0
}

func (t *Task) leave(reusable bool) {
	h, r := t.host, t.run
	for in := range h.hierarchiesOf(r) {
		if !reusable && t.hasGroup(in) {
			t.group(in).remove() // if that fails, the run's is tried again
		}
	}
	t.unbind(h.cpuAssignments[r.id])
	delete(h.suspended, t.id)
	if r.tasks = slices.DeleteFunc(r.tasks, func(other *Task) bool { return other == t }); len(r.tasks) == 0 {
		h.leave(r, reusable)
	}
	if h.needsRebalance.Load() {
		h.rebalance()
	}
}

// overMemory says which limit a process was killed at. The kernel does not tell, so it goes by the run's peak.
func (r *run) overMemory(peak int64) string {
	switch {
	case r.memCap > 0 && cmp.Or(peak, r.memCap) >= r.memCap-r.memCap/8:
		return fmt.Sprintf("a process was killed at the job's memory limit of %s", units.Size(r.memCap))
	case r.shared:
		return "a process was killed when the host ran out of memory for jobs that reserve none; ask for enough with --mem"
	}
	return "a process was killed when the host ran out of memory, though the job was within its limit"
}
