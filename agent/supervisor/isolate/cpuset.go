package isolate

import (
	"cmp"
	"log"

	"xce/agent/supervisor/topology"
)

// setUpCpuset limits all tasks to the supervisor's own threads, since a process that enters a cpuset may lose its
// affinity. A new v1 cpuset is empty unless clone_children has it copy its parent.
func (h *Host) setUpCpuset(hier *hierarchy) error {
	err := hier.root.set("cpuset.cpus", h.machine.Threads)
	if hier.unified { // the controller makes cgroups slower to create, so it stays off until a run needs it
		return cmp.Or(err, hier.root.set("cgroup.subtree_control", "-cpuset"))
	}
	return cmp.Or(err, hier.root.set("cpuset.mems", hier.own.read("cpuset.effective_mems")), hier.root.set("cgroup.clone_children", 1))
}

// updateRootCpuset updates the root cpuset after the supervisor's own threads have changed.
func (h *Host) updateRootCpuset() {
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

// enableCpuset turns the v2 cpuset controller on, before the first use of a run's cpuset.
func (h *Host) enableCpuset() (err error) {
	if hier := h.cpuset; hier.unified && !h.cpusetEnabled {
		if err = hier.root.set("cgroup.subtree_control", "+cpuset"); err == nil && hier == h.memory {
			err = hier.root.child(unreservedGroup).set("cgroup.subtree_control", "+cpuset")
		}
		h.cpusetEnabled = err == nil
	}
	return err
}

// setCpuset sets the threads of a run's cpuset. The run's memory may be on any node, since memory is not reserved by
// node.
func (h *Host) setCpuset(r *run, threads topology.Set) error {
	if !r.hasCpuset || r.cpuset == threads {
		return nil
	}
	if err := h.enableCpuset(); err != nil {
		return err
	}
	g := h.runGroup(h.cpuset, r)
	if g.set("cpuset.cpus", threads) != nil {
		h.updateRootCpuset() // v1 drops an offline CPU from the root cpuset, and does not restore it
		if err := g.set("cpuset.cpus", threads); err != nil {
			return err
		}
	}
	r.cpuset = threads
	return nil
}

// CpusetCores returns how many cores the run's cpuset touches, or 0 if the run has no cpuset of its own.
func (t *Task) CpusetCores() int {
	h := t.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if a := h.cpuAssignments[t.id.Run]; t.run.hasCpuset && a.confined {
		return h.machine.CountCores(a.threads)
	}
	return 0
}
