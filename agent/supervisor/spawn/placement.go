package spawn

import "golang.org/x/sys/unix"

// Placement is where a process runs, and where its memory is. The masks have a bit for each CPU or node.
type Placement struct {
	Affinity  []uint64 `cbor:",omitempty"`
	MemPolicy int      `cbor:",omitempty"` // as for set_mempolicy(2)
	MemNodes  []uint64 `cbor:",omitempty"`
	Note      string   `cbor:",omitempty"` // for the task's standard error
}

// place follows the child's entry into its cgroups, which resets its affinity.
func (c *childSetup) place(p *Placement) {
	if len(p.Affinity) > 0 {
		c.add("bind itself to its CPUs", unix.SYS_SCHED_SETAFFINITY, 0, uintptr(8*len(p.Affinity)), address(c, &p.Affinity[0]))
	}
	if p.MemPolicy != 0 {
		var nodes uintptr
		if len(p.MemNodes) > 0 {
			nodes = address(c, &p.MemNodes[0])
		}
		c.add("bind its memory", unix.SYS_SET_MEMPOLICY, uintptr(p.MemPolicy), nodes, uintptr(64*len(p.MemNodes)+1))
	}
}
