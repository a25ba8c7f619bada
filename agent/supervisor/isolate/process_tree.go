package isolate

import (
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/reap"
)

// mark identifies the task that a process belongs to: the supervisor in the upper 32 bits, the task in the lower. It is
// stored in the soft RLIMIT_LOCKS, which Linux no longer enforces. Every descendant inherits that limit, and unlike an
// environment variable it survives "env -i" and programs that rewrite their title.
type mark uint64

func firstMark(identity string) mark {
	return 1<<62 | mark(crc32.ChecksumIEEE([]byte(identity))>>2)<<32
}

func (m mark) sameSupervisor(other mark) bool { return m>>32 == other>>32 }

func markOf(pid int) mark {
	m, _ := strconv.ParseUint(procfs.ProcessField(pid, "limits", "Max file locks"), 10, 64)
	return mark(m)
}

// findMarked returns the host's live processes whose mark is wanted.
func findMarked(wanted func(mark) bool) []int {
	var found []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && pid != os.Getpid() && wanted(markOf(pid)) && !procfs.IsZombie(pid) {
			found = append(found, pid)
		}
	}
	return found
}

// processTrees tracks processes without cgroups. The supervisor adopts all orphans, so a
// task consists of its first process, the orphans with its mark or in its
// session, and their descendants.
type processTrees struct {
	reaper     *reap.Reaper
	first      mark          // the mark with task number 0
	lastNumber atomic.Uint32 // the last task number
	marks      map[int]mark  // cached marks of orphans, by pid; guarded by the reaper's lock
}

func newProcessTrees(identity string, reaper *reap.Reaper) *processTrees {
	p := &processTrees{reaper: reaper, first: firstMark(identity), marks: map[int]mark{}}
	reaper.OnOrphan(func(pid int) { delete(p.marks, pid) })
	return p
}

// processTree is the tracker of one task on a host without cgroups.
type processTree struct {
	*processTrees
	task *Task
	mark mark
}

func (p *processTrees) track(t *Task) *processTree {
	return &processTree{p, t, p.first | mark(p.lastNumber.Add(1))}
}

// children returns the task's processes that are the supervisor's own children. Each counts until it is reaped, so a
// task with no such child has no process at all.
func (p *processTree) children() (children []int) {
	first := p.task.first.Load()
	if first == nil {
		return nil
	}
	p.reaper.WhilePaused(func(find func(pid int) *reap.Child) {
		orphans, err := procfs.PIDs("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
		if err != nil { // a kernel that does not list children
			children = findMarked(func(m mark) bool { return m == p.mark })
		}
		for _, pid := range orphans {
			if find(pid) == nil && p.owns(pid, first.PID) {
				children = append(children, pid)
			}
		}
		if find(first.PID) == first {
			children = append(children, first.PID)
		}
	})
	return children
}

// owns reports whether an orphan belongs to the task: by its mark, or if it has none, by its session.
func (p *processTree) owns(orphan, session int) bool {
	m, known := p.marks[orphan]
	if !known {
		m = markOf(orphan)
		p.marks[orphan] = m
	}
	if m.sameSupervisor(p.mark) {
		return m == p.mark
	}
	itsSession, _ := unix.Getsid(orphan)
	return itsSession == session
}

func (p *processTree) members() []int {
	members := p.children()
	for i := 0; i < len(members); i++ {
		tasks := "/proc/" + strconv.Itoa(members[i]) + "/task/"
		threads, _ := os.ReadDir(tasks)
		for _, thread := range threads {
			children, _ := procfs.PIDs(tasks + thread.Name() + "/children")
			members = append(members, children...)
		}
	}
	slices.Sort(members)
	return slices.Compact(members)
}

// maxStopRounds bounds the rounds of SIGSTOP, since a process that cannot be signalled could fork for ever.
const maxStopRounds = 16

func (p *processTree) freeze(frozen bool) {
	if !frozen {
		p.task.Signal(unix.SIGCONT)
		return
	}
	p.task.first.Load().SignalGroup(unix.SIGSTOP)
	var stopped []int
	for range maxStopRounds {
		members := p.members()
		if slices.Equal(members, stopped) {
			return
		}
		signalEach(members, unix.SIGSTOP)
		stopped = members
	}
}

func (p *processTree) kill() { p.task.Signal(unix.SIGKILL) }

func (p *processTree) empty() bool { return len(p.children()) == 0 }

func (p *processTree) cpu() time.Duration { return 0 }
