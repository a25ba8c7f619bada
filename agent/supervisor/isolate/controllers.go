package isolate

import (
	"cmp"
	"errors"
	"io/fs"

	"xce/agent/supervisor/procfs"
)

// The files of the memory and cpu controllers differ between v1 and v2.

// CPU weights, on the scale of v2.
const (
	slotWeight    = 10
	processWeight = 100
	maxWeight     = 10_000
)

func slotsWeight(slots int64) int64 { return min(max(slots, 1), maxWeight/slotWeight) * slotWeight }

func (h *hierarchy) setWeight(g cgroup, weight int64) error {
	if h.unified {
		return g.set("cpu.weight", weight)
	}
	return g.set("cpu.shares", weight*1024/processWeight)
}

// limitMemory may wait for the kernel to reclaim some, unless the group is new.
func (h *hierarchy) limitMemory(g cgroup, limit int64) error {
	if h.unified {
		return g.set("memory.max", limit)
	}
	return g.set("memory.limit_in_bytes", limit)
}

// minCap leaves the kernel room to start a process at all.
const minCap = 2 << 20

// capMemory is limitMemory with no way round it through swap.
func (h *hierarchy) capMemory(g cgroup, limit int64) error {
	limit = max(limit, minCap)
	if err := h.limitMemory(g, limit); err != nil || h.unified {
		return cmp.Or(err, ifPresent(g.set("memory.swap.max", 0)))
	}
	if err := g.set("memory.memsw.limit_in_bytes", limit); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return g.set("memory.swappiness", 0) // swap is not accounted, so allow none
}

// memoryHeld returns what a group and those beneath it use, less the file cache that the kernel can take back.
func (h *hierarchy) memoryHeld(g cgroup) int64 {
	usage, prefix := "memory.usage_in_bytes", "total_"
	if h.unified {
		usage, prefix = "memory.current", ""
	}
	stat := g.read("memory.stat")
	return max(g.number(usage)-procfs.Number(stat, prefix+"active_file ")-procfs.Number(stat, prefix+"inactive_file "), 0)
}

// memoryPeak returns 0 if it cannot say.
func (h *hierarchy) memoryPeak(f *files, g cgroup) int64 {
	if h.unified {
		return f.number(g, "memory.peak", "") // from Linux 5.19
	}
	return f.number(g, "memory.max_usage_in_bytes", "")
}

// oomKills counts the processes of a leaf that were killed for memory, whichever limit was reached.
func (h *hierarchy) oomKills(f *files, g cgroup) int64 {
	if h.unified {
		return f.number(g, "memory.events", "oom_kill ")
	}
	return f.number(g, "memory.oom_control", "oom_kill ")
}
