package isolate

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"xce/agent/supervisor/devices"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/topology"
	"xce/fsm/model"
)

// limits are the settings of a run's cgroups. Spare cgroups are reused only for equal limits.
type limits struct {
	slots       int64
	reservedMem int64
	memCap      int64 // 0 for none
	unreserved  bool  // the run reserves no memory, and so is in unreservedGroup
	pids        int64

	hasCpuset bool
	denied    string // the devices that the run may not open, as text so that limits is comparable; a denial cannot be undone
}

// run is the cgroups that limit what the tasks of one run use together.
type run struct {
	id   model.RunID
	name string
	limits
	files fileCache

	// Guarded by Host.mu:
	tasks      []*Task
	cpuset     topology.Set // as last set
	tasksAdded int          // including those that have ended
	hasCopier  bool
	peak       int64 // peak memory, without file cache
	spareSince time.Time
	cpuUsed    time.Duration // CPU time of the earlier runs that used these cgroups

	oomScoreRounds int // used only by the monitor: while above 0, its processes' oom_score_adj is kept up to date
}

// Making and removing cgroups is most of a short task's cost, so one-slot runs' cgroups are reused. A cgroup's memory
// peak cannot be reset, so it is reused only if the peak is at most reusablePeak.
const (
	reusablePeak = 4 << 20
	spareTimeout = 5 * time.Second
)

// pidsShare is a run's share of the host's pids, in proportion to its slots.
func (h *Host) pidsShare(slots int64) int64 {
	return h.forJobs.PIDs * min(slots, h.offer.CPUs) / h.offer.CPUs
}

// pidsCap is a run's pids.max. A small run gets more than its pidsShare, since few runs use all of their share.
func (h *Host) pidsCap(slots int64) int64 {
	return max(h.pidsShare(slots), min(h.forJobs.PIDs/3, 32768))
}

// isJob is false for a hook or a self-test, which is tracked but not limited.
func (r *run) isJob() bool { return r.slots > 0 }

// runGroup returns a run's cgroup in one hierarchy.
func (h *Host) runGroup(hier *hierarchy, r *run) cgroup {
	if !r.isJob() {
		return (hier.root + hooksSuffix).child(r.name)
	}
	if r.unreserved && hier == h.memory {
		return hier.root.child(unreservedGroup).child(r.name)
	}
	return hier.root.child(r.name)
}

// hierarchiesOf yields the hierarchies in which a run has a cgroup.
func (h *Host) hierarchiesOf(r *run) iter.Seq[*hierarchy] {
	return func(yield func(*hierarchy) bool) {
		for _, hier := range h.all {
			needed := !hier.optional || hier == h.cpuset && r.hasCpuset || hier == h.devices && r.denied != ""
			if (hier == h.tracking || needed && r.isJob()) && !yield(hier) {
				return
			}
		}
	}
}

func (h *Host) limitsOf(p *protocol.Process, a *cpuAssignment) limits {
	l := limits{slots: p.Slots, reservedMem: p.Mem, memCap: cmp.Or(p.Mem, p.MemCap), unreserved: p.Mem == 0 && p.Slots > 0, pids: h.pidsCap(p.Slots)}
	if l.hasCpuset = h.cpuset != nil && a != nil && a.confined; h.devices != nil && len(p.DeniedDevices) > 0 {
		l.denied = fmt.Sprint(p.DeniedDevices)
	}
	return l
}

// takeSpare returns spare cgroups that have the wanted limits, or nil. It prefers those whose cpuset is already right.
func (h *Host) takeSpare(want limits, a *cpuAssignment) *run {
	best := -1
	for i, spare := range slices.Backward(h.spare) {
		if spare.limits != want {
			continue
		}
		if exact := !want.hasCpuset || spare.cpuset == a.threads; exact || best < 0 {
			if best = i; exact {
				break
			}
		}
	}
	if best < 0 {
		return nil
	}
	r := h.spare[best]
	h.spare = slices.Delete(h.spare, best, best+1)
	return r
}

// findOrAddRun returns the run that a task belongs to, with new or spare cgroups if this is the run's first task.
// reused says that the cgroups are spare ones, so the task's own cgroup exists already.
func (h *Host) findOrAddRun(p *protocol.Process, a *cpuAssignment) (r *run, reused bool, err error) {
	id := p.ID.Run
	if r = h.runs[id]; r != nil {
		return r, false, nil
	}
	want := h.limitsOf(p, a)
	r = h.takeSpare(want, a)
	if reused = r != nil; !reused {
		h.groupsMade++
		r = &run{name: fmt.Sprintf("run-%s-%s%d", id, h.nonce, h.groupsMade), limits: want}
		if want.slots == 1 {
			r.name = fmt.Sprintf("slot-%s%d", h.nonce, h.groupsMade)
		}
		err = h.makeGroups(r, p.DeniedDevices)
	}
	if err == nil && a != nil {
		err = h.setCpuset(r, a.threads)
	}
	if err != nil {
		h.removeGroups(r)
		return nil, false, err
	}
	if a != nil {
		a.run = r
	}
	r.id, r.tasksAdded, r.peak, h.runs[id] = id, 0, 0, r
	h.updateTotals(r, +1)
	return r, reused, nil
}

func (h *Host) makeGroups(r *run, deny []protocol.DeviceRange) (err error) {
	if hier := h.tracking; !r.isJob() && hier != nil {
		return cmp.Or((hier.root + hooksSuffix).make(), h.runGroup(hier, r).make())
	} else if !r.isJob() {
		return nil
	}
	for hier := range h.hierarchiesOf(r) {
		err = cmp.Or(err, h.runGroup(hier, r).make())
	}
	if hier := h.memory; err == nil && hier != nil {
		if r.memCap > 0 {
			err = hier.limitMemoryAndSwap(h.runGroup(hier, r), r.memCap)
		}
		if hier.unified { // so that each task's cgroup counts its own OOM kills
			err = cmp.Or(err, h.runGroup(hier, r).set("cgroup.subtree_control", "+memory"))
		}
	}
	if hier := h.cpu; err == nil && hier != nil {
		err = hier.setWeight(h.runGroup(hier, r), slotsWeight(r.slots))
	}
	if hier := h.pids; err == nil && hier != nil {
		err = h.runGroup(hier, r).set("pids.max", r.pids)
	}
	if hier := h.devices; err == nil && r.denied != "" {
		err = devices.Deny(string(h.runGroup(hier, r)), hier.unified, deny)
	}
	return err
}

func (h *Host) removeGroups(r *run) {
	r.files.keepOpen(false)
	for hier := range h.hierarchiesOf(r) {
		if g := h.runGroup(hier, r); !g.remove() {
			h.unremoved = append(h.unremoved, g)
		}
	}
}

// removeRun frees a run after its last task has ended. If reusable, its cgroups are kept as spares.
func (h *Host) removeRun(r *run, reusable bool) {
	delete(h.runs, r.id)
	if a := h.cpuAssignments[r.id]; a != nil {
		a.run = nil
		h.releaseIdleCPUs(r.id)
	}
	if reusable {
		r.spareSince, h.spare = time.Now(), append(h.spare, r)
	} else {
		h.removeGroups(r)
	}
	h.updateTotals(r, -1)
}

// updateTotals adds a run to h.reservedMem and h.unreservedSlots (sign +1), or subtracts it (-1).
func (h *Host) updateTotals(r *run, sign int64) {
	if h.reservedMem += sign * h.reservedOutsideHoldings(r); r.unreserved {
		h.unreservedSlots += sign * r.slots
	}
	h.updatePlan()
}

// removeUnusedGroups removes expired spares, and tries again to remove cgroups that held a process.
func (h *Host) removeUnusedGroups() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unremoved = slices.DeleteFunc(h.unremoved, cgroup.remove)
	for len(h.spare) > 0 && time.Since(h.spare[0].spareSince) > spareTimeout {
		h.removeGroups(h.spare[0])
		h.spare = h.spare[1:]
	}
	h.updatePlan()
}
