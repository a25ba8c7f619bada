package isolate

import (
	"cmp"
	"log"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/topology"
)

// affinityOf returns none for a thread that has ended. Package unix stops at 1,024 CPUs, and Linux at 8,192.
func affinityOf(thread int) topology.Set {
	var mask [8192 / 64]uint64
	size, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETAFFINITY, uintptr(thread), unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	if errno != 0 {
		return topology.Set{}
	}
	return topology.SetOfWords(mask[:size/8])
}

func ownAffinity() topology.Set { return affinityOf(os.Getpid()) }

// setAffinity skips a thread that has ended, or that has become another user's.
func setAffinity(thread int, to topology.Set) {
	if mask := to.Words(); len(mask) > 0 {
		_, _, _ = unix.Syscall(unix.SYS_SCHED_SETAFFINITY, uintptr(thread), uintptr(8*len(mask)), uintptr(unsafe.Pointer(&mask[0])))
	}
}

// affinities returns that of each thread of some processes.
func affinities(pids []int) map[int]topology.Set {
	all := map[int]topology.Set{}
	for _, pid := range pids {
		threads, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
		for _, entry := range threads {
			if thread, err := strconv.Atoi(entry.Name()); err == nil {
				all[thread] = affinityOf(thread)
			}
		}
	}
	return all
}

// keepingAffinity undoes what a change of cpuset does, before Linux 6.2, to daemons that were started under taskset.
func keepingAffinity(change func()) {
	before := map[int]topology.Set{os.Getpid(): affinityOf(os.Getpid())}
	if agent := os.Getppid(); runsThisProgram(agent) {
		before[agent] = affinityOf(agent)
	}
	change()
	for pid, was := range before {
		for thread, is := range affinities([]int{pid}) {
			if is != was {
				setAffinity(thread, was)
			}
		}
	}
}

// move gives a run that has processes other threads. Each keeps its place within the run, even if it has bound itself.
func (h *Host) move(g *cpuAssignment, threads topology.Set, confined bool) {
	all := h.machine.Threads
	from, to := g.threads, threads
	if confined && !g.confined {
		from = all
	} else if g.confined && !confined {
		to = all
	}
	g.threads, g.confined = threads, confined
	members := func() (pids []int) {
		for _, t := range g.run.tasks {
			pids = append(pids, t.tracker.members()...)
		}
		return pids
	}
	before, moved, limit := affinities(members()), h.machine.Mover(cmp.Or(from.Intersect(all), all), to), h.allowedThreads(g)
	if err := h.setCpuset(g.run, limit); err != nil {
		log.Print(err)
	}
	for thread, was := range before {
		setAffinity(thread, cmp.Or(moved(was).Intersect(limit), limit))
	}
	for thread, is := range affinities(members()) {
		if _, seen := before[thread]; !seen && !is.Within(limit) { // it was forked meanwhile
			setAffinity(thread, cmp.Or(moved(is).Intersect(limit), limit))
		}
	}
	for _, step := range g.steps {
		for i, b := range step.tasks {
			step.tasks[i] = topology.Bound{Affinity: cmp.Or(moved(b.Affinity).Intersect(limit), limit), Held: moved(b.Held)}
		}
	}
}

// allowedThreads returns the threads on which a run's processes may be.
func (h *Host) allowedThreads(g *cpuAssignment) topology.Set {
	if g.confined {
		return g.threads
	}
	return h.machine.Threads
}
