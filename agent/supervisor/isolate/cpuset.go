package isolate

import (
	"cmp"
	"log"

	"xce/agent/supervisor/topology"
)

// setUpCpuset keeps all tasks to the supervisor's own threads, since a process
// that enters a cpuset may lose its affinity. A new v1 cpuset is empty unless it is told to copy its parent.
func (h *Host) setUpCpuset(in *hierarchy) error {
	err := in.root.set("cpuset.cpus", h.machine.Threads)
	if in.unified { // groups cost more to make with it, so it waits for a run that needs it
		return cmp.Or(err, in.root.set("cgroup.subtree_control", "-cpuset"))
	}
	return cmp.Or(err, in.root.set("cpuset.mems", in.own.read("cpuset.effective_mems")), in.root.set("cgroup.clone_children", 1))
}

// limitToMachine follows a change to the supervisor's threads.
func (h *Host) limitToMachine() {
	if h.cpuset == nil {
		return
	}
	for _, r := range h.spare {
		h.removeGroups(r)
	}
	h.spare = nil
	if err := h.cpuset.root.set("cpuset.cpus", h.machine.Threads); err != nil {
		log.Print(err)
	}
}

// enableCpuset precedes the first use of a run's cpuset.
func (h *Host) enableCpuset() (err error) {
	if in := h.cpuset; in.unified && !h.cpusetEnabled {
		if err = in.root.set("cgroup.subtree_control", "+cpuset"); err == nil && in == h.memory {
			err = in.root.child(unreservedGroup).set("cgroup.subtree_control", "+cpuset")
		}
		h.cpusetEnabled = err == nil
	}
	return err
}

// setCpuset leaves the run's memory free to be on any node, since its limit is not counted by node.
func (h *Host) setCpuset(r *run, threads topology.Set) error {
	if !r.hasCpuset || r.cpuset == threads {
		return nil
	}
	if err := h.enableCpuset(); err != nil {
		return err
	}
	g := h.path(h.cpuset, r)
	if g.set("cpuset.cpus", threads) != nil {
		h.limitToMachine() // v1 does not give back a CPU that has been offline
		if err := g.set("cpuset.cpus", threads); err != nil {
			return err
		}
	}
	r.cpuset = threads
	return nil
}

// CpusetCores returns how many cores the run's cpuset has a part of, or 0 if it has none of its own.
func (t *Task) CpusetCores() int {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if g := h.cpuAssignments[t.id.Run]; t.run.hasCpuset && g.confined {
		return h.machine.CountCores(g.threads)
	}
	return 0
}
