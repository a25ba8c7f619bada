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

// limits are what a run's groups are set to.
type limits struct {
	slots    int64
	reserved int64 // memory
	memCap   int64 // 0 for none
	shared   bool  // it uses the memory that is reserved for no run
	pids     int64

	hasCpuset bool
	denied    string // the devices that it may not open, as text, since a denial cannot be lifted
}

// run is the cgroups that limit what the tasks of one run use together.
type run struct {
	id   model.RunID
	name string
	limits
	files files

	// Under the host's lock:
	tasks      []*Task
	cpuset     topology.Set // as last set
	tasksAdded int
	hasCopier  bool
	peak       int64 // of its memory, without file cache
	spareSince time.Time
	cpuUsed    time.Duration // by the runs that had these groups before

	oomRounds int // for the monitor alone: while above 0, its processes' oom_score_adj is kept up to date
}

// To make and remove groups is most of a short task's cost, so those of one-slot runs
// are used again. A group's peak cannot be reset, so only if that has stayed small.
const (
	reusablePeak = 4 << 20
	spareTimeout = 5 * time.Second
)

// pidsShare is a run's part of the host's pids, by its slots.
func (h *Host) pidsShare(slots int64) int64 {
	return h.jobs.PIDs * min(slots, h.offer.CPUs) / h.offer.CPUs
}

// pidsCap lets a run pass a small share, since few runs need theirs.
func (h *Host) pidsCap(slots int64) int64 { return max(h.pidsShare(slots), min(h.jobs.PIDs/3, 32768)) }

// isJob is false for a hook or a self-test, which is tracked and not limited.
func (r *run) isJob() bool { return r.slots > 0 }

// path returns a run's group in one hierarchy.
func (h *Host) path(in *hierarchy, r *run) cgroup {
	if !r.isJob() {
		return (in.root + hooksSuffix).child(r.name)
	}
	if r.shared && in == h.memory {
		return in.root.child(unreservedGroup).child(r.name)
	}
	return in.root.child(r.name)
}

// hierarchiesOf yields those in which a run has a group.
func (h *Host) hierarchiesOf(r *run) iter.Seq[*hierarchy] {
	return func(yield func(*hierarchy) bool) {
		for _, in := range h.all {
			needed := !in.optional || in == h.cpuset && r.hasCpuset || in == h.devices && r.denied != ""
			if (in == h.tracking || needed && r.isJob()) && !yield(in) {
				return
			}
		}
	}
}

func (h *Host) limitsOf(p *protocol.Process, g *cpuAssignment) limits {
	s := limits{slots: p.Slots, reserved: p.Mem, memCap: cmp.Or(p.Mem, p.MemCap), shared: p.Mem == 0 && p.Slots > 0, pids: h.pidsCap(p.Slots)}
	if s.hasCpuset = h.cpuset != nil && g != nil && g.confined; h.devices != nil && len(p.Deny) > 0 {
		s.denied = fmt.Sprint(p.Deny)
	}
	return s
}

// takeSpare prefers groups whose cpuset is right already.
func (h *Host) takeSpare(want limits, g *cpuAssignment) *run {
	best := -1
	for i, spare := range slices.Backward(h.spare) {
		if spare.limits != want {
			continue
		}
		if exact := !want.hasCpuset || spare.cpuset == g.threads; exact || best < 0 {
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

// join finds or makes a run's groups, and reports whether the group of its first task is there already.
func (h *Host) join(p *protocol.Process, g *cpuAssignment) (r *run, reused bool, err error) {
	id := p.ID.Run
	if r = h.runs[id]; r != nil {
		return r, false, nil
	}
	want := h.limitsOf(p, g)
	r = h.takeSpare(want, g)
	if reused = r != nil; !reused {
		h.groupsMade++
		r = &run{name: fmt.Sprintf("run-%s-%s%d", id, h.nonce, h.groupsMade), limits: want}
		if want.slots == 1 {
			r.name = fmt.Sprintf("slot-%s%d", h.nonce, h.groupsMade)
		}
		err = h.makeGroups(r, p.Deny)
	}
	if err == nil && g != nil {
		err = h.setCpuset(r, g.threads)
	}
	if err != nil {
		h.removeGroups(r)
		return nil, false, err
	}
	if g != nil {
		g.run = r
	}
	r.id, r.tasksAdded, r.peak, h.runs[id] = id, 0, 0, r
	h.count(r, +1)
	return r, reused, nil
}

func (h *Host) makeGroups(r *run, deny []protocol.DeviceRange) (err error) {
	if in := h.tracking; !r.isJob() && in != nil {
		return cmp.Or((in.root + hooksSuffix).make(), h.path(in, r).make())
	} else if !r.isJob() {
		return nil
	}
	for in := range h.hierarchiesOf(r) {
		err = cmp.Or(err, h.path(in, r).make())
	}
	if in := h.memory; err == nil && in != nil {
		if r.memCap > 0 {
			err = in.capMemory(h.path(in, r), r.memCap)
		}
		if in.unified { // so that each task counts its own kills
			err = cmp.Or(err, h.path(in, r).set("cgroup.subtree_control", "+memory"))
		}
	}
	if in := h.cpu; err == nil && in != nil {
		err = in.setWeight(h.path(in, r), slotsWeight(r.slots))
	}
	if in := h.pids; err == nil && in != nil {
		err = h.path(in, r).set("pids.max", r.pids)
	}
	if in := h.devices; err == nil && r.denied != "" {
		err = devices.Deny(string(h.path(in, r)), in.unified, deny)
	}
	return err
}

func (h *Host) removeGroups(r *run) {
	r.files.keepOpen(false)
	for in := range h.hierarchiesOf(r) {
		if g := h.path(in, r); !g.remove() {
			h.unremoved = append(h.unremoved, g)
		}
	}
}

// leave follows the end of a run's last task.
func (h *Host) leave(r *run, reusable bool) {
	delete(h.runs, r.id)
	if g := h.cpuAssignments[r.id]; g != nil {
		g.run = nil
		h.releaseIdleCPUs(r.id)
	}
	if reusable {
		r.spareSince, h.spare = time.Now(), append(h.spare, r)
	} else {
		h.removeGroups(r)
	}
	h.count(r, -1)
}

func (h *Host) count(r *run, sign int64) {
	if h.reserved += sign * h.reservedOutsideHoldings(r); r.shared {
		h.sharedSlots += sign * r.slots
	}
	h.replan()
}

// removeUnusedGroups removes the groups that are no longer needed.
func (h *Host) removeUnusedGroups() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unremoved = slices.DeleteFunc(h.unremoved, cgroup.remove)
	for len(h.spare) > 0 && time.Since(h.spare[0].spareSince) > spareTimeout {
		h.removeGroups(h.spare[0])
		h.spare = h.spare[1:]
	}
	h.replan()
}
