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

// affinityOf returns a thread's CPU affinity, or the empty set if the thread has exited. Package unix handles only
// 1,024 CPUs, and Linux 8,192.
func affinityOf(thread int) topology.Set {
	var mask [8192 / 64]uint64
	size, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETAFFINITY, uintptr(thread), unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	if errno != 0 {
		return topology.Set{}
	}
	return topology.SetOfWords(mask[:size/8])
}

func ownAffinity() topology.Set { return affinityOf(os.Getpid()) }

// setAffinity sets a thread's CPU affinity. It ignores a thread that has exited, or that now belongs to another user.
func setAffinity(thread int, to topology.Set) {
	if mask := to.Words(); len(mask) > 0 {
		_, _, _ = unix.Syscall(unix.SYS_SCHED_SETAFFINITY, uintptr(thread), uintptr(8*len(mask)), uintptr(unsafe.Pointer(&mask[0])))
	}
}

// affinities returns the affinity of every thread of some processes, by thread id.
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

// withAffinityPreserved calls change, and then restores the affinity of the supervisor and the agent. Before Linux 6.2, a
// change of cpuset resets the affinity of daemons that were started under taskset.
func withAffinityPreserved(change func()) {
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

// moveRun moves a run's live processes to other hardware threads. Each process keeps its position among the run's threads,
// even if it has set its own affinity.
func (h *Host) moveRun(a *cpuAssignment, threads topology.Set, confined bool) {
	all := h.machine.Threads
	from, to := a.threads, threads
	if confined && !a.confined {
		from = all
	} else if a.confined && !confined {
		to = all
	}
	a.threads, a.confined = threads, confined
	members := func() (pids []int) {
		for _, t := range a.run.tasks {
			pids = append(pids, t.tracker.members()...)
		}
		return pids
	}
	before, translate, limit := affinities(members()), h.machine.Translator(cmp.Or(from.Intersect(all), all), to), h.allowedThreads(a)
	if err := h.setCpuset(a.run, limit); err != nil {
		log.Print(err)
	}
	for thread, was := range before {
		setAffinity(thread, cmp.Or(translate(was).Intersect(limit), limit))
	}
	for thread, is := range affinities(members()) {
		if _, seen := before[thread]; !seen && !is.Within(limit) { // it was forked meanwhile
			setAffinity(thread, cmp.Or(translate(is).Intersect(limit), limit))
		}
	}
	for _, step := range a.steps {
		for i, b := range step.tasks {
			step.tasks[i] = topology.TaskBinding{Affinity: cmp.Or(translate(b.Affinity).Intersect(limit), limit), Held: translate(b.Held)}
		}
	}
}

// allowedThreads returns the threads on which a run's processes may be.
func (h *Host) allowedThreads(a *cpuAssignment) topology.Set {
	if a.confined {
		return a.threads
	}
	return h.machine.Threads
}
