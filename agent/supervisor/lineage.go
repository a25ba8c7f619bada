package supervisor

import (
	"hash/crc32"
	"log"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
	m, _ := strconv.ParseUint(procValue(pid, "limits", "Max file locks"), 10, 64)
	return mark(m)
}

// findMarked searches all the live processes of the host.
func findMarked(wanted func(mark) bool) []int {
	var found []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && pid != os.Getpid() && wanted(markOf(pid)) && !isZombie(pid) {
			found = append(found, pid)
		}
	}
	return found
}

// lineages makes pens without cgroups. The supervisor adopts all orphans, so a
// task consists of its first process, the orphans with its mark or in its
// session, and their descendants.
type lineages struct {
	reaper  *reaper
	first   mark
	issued  atomic.Uint32
	forking sync.Mutex // a limit belongs to the whole process
}

func newLineages(identity string, r *reaper) *lineages {
	return &lineages{reaper: r, first: firstMark(identity)}
}

func (l *lineages) newLineage(f *family) *lineage {
	return &lineage{lineages: l, family: f, mark: l.first | mark(l.issued.Add(1))}
}

type lineage struct {
	*lineages
	family *family
	mark   mark
}

func (l *lineage) admit(_ *syscall.SysProcAttr, fork func() error) error {
	l.forking.Lock()
	defer l.forking.Unlock()
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(l.mark), Max: unix.RLIM_INFINITY}); err != nil {
		log.Printf("task %s is known by its session alone: cannot set the limit on file locks: %v", l.family.id, err)
	}
	return fork()
}

// elders returns the task's processes that are the supervisor's own children.
// They count until they are reaped, so a task has no process if it has no elder.
func (l *lineage) elders() []int {
	r, first := l.reaper, l.family.first
	if first == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	self := strconv.Itoa(os.Getpid())
	orphans, err := readPIDs("/proc/self/task/" + self + "/children")
	var elders []int
	if err != nil { // a kernel that does not list children
		elders = findMarked(func(m mark) bool { return m == l.mark })
	}
	for _, pid := range orphans {
		m, known := r.marks[pid]
		if !known {
			m = markOf(pid)
			r.marks[pid] = m
		}
		if m == l.mark || !m.sameSupervisor(l.mark) && sessionOf(pid) == first.pid {
			elders = append(elders, pid)
		}
	}
	if r.children[first.pid] == first {
		elders = append(elders, first.pid)
	}
	return elders
}

func (l *lineage) members() []int {
	members := l.elders()
	for i := 0; i < len(members); i++ {
		tasks := "/proc/" + strconv.Itoa(members[i]) + "/task/"
		threads, _ := os.ReadDir(tasks)
		for _, thread := range threads {
			children, _ := readPIDs(tasks + thread.Name() + "/children")
			members = append(members, children...)
		}
	}
	slices.Sort(members)
	return slices.Compact(members)
}

// maxStopRounds ends the chase of processes that fork and cannot be signalled.
const maxStopRounds = 16

func (l *lineage) freeze(frozen bool) {
	if !frozen {
		l.family.signal(unix.SIGCONT)
		return
	}
	l.reaper.signalGroup(l.family.first, unix.SIGSTOP)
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

func (l *lineage) kill() { l.family.signal(unix.SIGKILL) }

func (l *lineage) remove() bool { return len(l.elders()) == 0 }

func (l *lineage) cpu() time.Duration { return 0 }
