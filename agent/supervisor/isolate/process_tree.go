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
	"xce/agent/supervisor/spawn"
)

// mark tells whose task a process is: the supervisor in the upper half, the task
// in the lower. It is carried in the soft limit on file locks, which Linux no
// longer enforces. Every descendant inherits that, and unlike a variable in the
// environment it survives "env -i" and programs that rewrite their title.
type mark uint64

func firstMark(identity string) mark {
	return 1<<62 | mark(crc32.ChecksumIEEE([]byte(identity))>>2)<<32
}

func (m mark) sameSupervisor(other mark) bool { return m>>32 == other>>32 }

func markOf(pid int) mark {
	m, _ := strconv.ParseUint(procfs.Of(pid, "limits", "Max file locks"), 10, 64)
	return mark(m)
}

// findMarked searches all the live processes of the host.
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
	reaper *spawn.Reaper
	first  mark
	issued atomic.Uint32
	marks  map[int]mark // of the orphans that have been looked at; under the reaper's lock
}

func newProcessTrees(identity string, reaper *spawn.Reaper) *processTrees {
	l := &processTrees{reaper: reaper, first: firstMark(identity), marks: map[int]mark{}}
	reaper.OnOrphan(func(pid int) { delete(l.marks, pid) })
	return l
}

type processTree struct {
	*processTrees
	task *Task
	mark mark
}

func (l *processTrees) track(t *Task) *processTree {
	return &processTree{l, t, l.first | mark(l.issued.Add(1))}
}

// children returns the task's processes that are the supervisor's own children.
// They count until they are reaped, so a task has no process if it has none of these.
func (l *processTree) children() (children []int) {
	first := l.task.first.Load()
	if first == nil {
		return nil
	}
	l.reaper.Hold(func(find func(pid int) *spawn.Child) {
		orphans, err := procfs.PIDs("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
		if err != nil { // a kernel that does not list children
			children = findMarked(func(m mark) bool { return m == l.mark })
		}
		for _, pid := range orphans {
			if find(pid) == nil && l.owns(pid, first.PID) {
				children = append(children, pid)
			}
		}
		if find(first.PID) == first {
			children = append(children, first.PID)
		}
	})
	return children
}

func (l *processTree) owns(orphan, session int) bool {
	m, known := l.marks[orphan]
	if !known {
		m = markOf(orphan)
		l.marks[orphan] = m
	}
	if m.sameSupervisor(l.mark) {
		return m == l.mark
	}
	its, _ := unix.Getsid(orphan)
	return its == session
}

func (l *processTree) members() []int {
	members := l.children()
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

// maxStopRounds bounds the attempts to stop processes that fork and cannot be signalled.
const maxStopRounds = 16

func (l *processTree) freeze(frozen bool) {
	if !frozen {
		l.task.Signal(unix.SIGCONT)
		return
	}
	l.task.first.Load().SignalGroup(unix.SIGSTOP)
	var stopped []int
	for range maxStopRounds {
		members := l.members()
		if slices.Equal(members, stopped) {
			return
		}
		signalEach(members, unix.SIGSTOP)
		stopped = members
	}
}

func (l *processTree) kill() { l.task.Signal(unix.SIGKILL) }

func (l *processTree) empty() bool { return len(l.children()) == 0 }

func (l *processTree) cpu() time.Duration { return 0 }
