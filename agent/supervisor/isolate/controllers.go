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
	slotWeight    = 10  // for each of a run's slots
	processWeight = 100 // the kernel's default
	maxWeight     = 10_000
)

func slotsWeight(slots int64) int64 { return min(max(slots, 1), maxWeight/slotWeight) * slotWeight }

func (h *hierarchy) setWeight(g cgroup, weight int64) error {
	if h.unified {
		return g.set("cpu.weight", weight)
	}
	return g.set("cpu.shares", weight*1024/processWeight)
}

// limitMemory sets a memory limit. It may block while the kernel reclaims memory, unless the cgroup is new.
func (h *hierarchy) limitMemory(g cgroup, limit int64) error {
	if h.unified {
		return g.set("memory.max", limit)
	}
	return g.set("memory.limit_in_bytes", limit)
}

// minMemLimit is the lowest memory limit. Under less, the kernel could not start a process.
const minMemLimit = 2 << 20

// limitMemoryAndSwap is limitMemory, and also stops the cgroup from getting round the limit through swap.
func (h *hierarchy) limitMemoryAndSwap(g cgroup, limit int64) error {
	limit = max(limit, minMemLimit)
	if err := h.limitMemory(g, limit); err != nil || h.unified {
		return cmp.Or(err, ignoreMissing(g.set("memory.swap.max", 0)))
	}
	if err := g.set("memory.memsw.limit_in_bytes", limit); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return g.set("memory.swappiness", 0) // swap is not accounted, so allow none
}

// unreclaimableMemory returns the memory that g and the cgroups beneath it use, less the file cache, which the kernel can
// reclaim.
func (h *hierarchy) unreclaimableMemory(g cgroup) int64 {
	usage, prefix := "memory.usage_in_bytes", "total_"
	if h.unified {
		usage, prefix = "memory.current", ""
	}
	stat := g.read("memory.stat")
	return max(g.number(usage)-procfs.Number(stat, prefix+"active_file ")-procfs.Number(stat, prefix+"inactive_file "), 0)
}

// memoryPeak returns the kernel's peak for a cgroup, which includes file cache, or 0 if that is not available.
func (h *hierarchy) memoryPeak(f *fileCache, g cgroup) int64 {
	if h.unified {
		return f.number(g, "memory.peak", "") // from Linux 5.19
	}
	return f.number(g, "memory.max_usage_in_bytes", "")
}

// oomKills counts the processes of a leaf cgroup that the OOM killer has killed, whichever limit was reached.
func (h *hierarchy) oomKills(f *fileCache, g cgroup) int64 {
	if h.unified {
		return f.number(g, "memory.events", "oom_kill ")
	}
	return f.number(g, "memory.oom_control", "oom_kill ")
}
