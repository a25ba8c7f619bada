package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// cgroup is the path of one, of either version.
type cgroup string

func (g cgroup) child(name string) cgroup { return g + "/" + cgroup(name) }

func (g cgroup) file(name string) string { return string(g) + "/" + name }

func (g cgroup) has(file string) bool { return unix.Access(g.file(file), unix.F_OK) == nil }

func (g cgroup) make() error {
	if err := unix.Mkdir(string(g), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot make the cgroup %s: %w", g, err)
	}
	return nil
}

func (g cgroup) set(file string, value any) error {
	fd, err := unix.Open(g.file(file), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Write(fd, fmt.Append(nil, value))
		}
		unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("cannot write %v to %s: %w", value, g.file(file), err)
	}
	return nil
}

// number returns the figure after key in a file, or 0 if there is none.
func (g cgroup) number(file, key string) int64 {
	n, _ := strconv.ParseInt(readValue(g.file(file), key), 10, 64)
	return n
}

// tree returns g and all the groups beneath it, children first. A task that has
// the right may make groups of its own.
func (g cgroup) tree() []cgroup {
	var groups []cgroup
	entries, _ := os.ReadDir(string(g))
	for _, entry := range entries {
		if entry.IsDir() {
			groups = append(groups, g.child(entry.Name()).tree()...)
		}
	}
	return append(groups, g)
}

func (g cgroup) members() []int {
	var members []int
	for _, group := range g.tree() {
		pids, _ := readPIDs(group.file("cgroup.procs"))
		members = append(members, pids...)
	}
	return members
}

func (g cgroup) kill() {
	if g.set("cgroup.kill", 1) == nil { // v2, from Linux 5.14
		return
	}
	signalEach(g.members(), unix.SIGKILL)
	for _, group := range g.tree() {
		_ = group.set("freezer.state", "THAWED") // in v1 the frozen outlive SIGKILL
	}
}

func (g cgroup) remove() bool {
	gone := func(g cgroup) bool {
		err := unix.Rmdir(string(g))
		return err == nil || errors.Is(err, fs.ErrNotExist)
	}
	if gone(g) {
		return true
	}
	if len(g.members()) > 0 {
		return false
	}
	removed := true
	for _, group := range g.tree() {
		removed = gone(group)
	}
	return removed
}

// visit calls do with this thread in g, a v1 group of h, so that a child is born
// there. The process's memory stays charged to its main thread's group.
func (h hierarchy) visit(g cgroup, do func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := g.set("tasks", 0); err != nil {
		return err
	}
	defer func() {
		if err := h.own.set("tasks", 0); err != nil {
			panic(fmt.Sprintf("a thread is stuck in a task's cgroup: %v", err))
		}
	}()
	return do()
}

// unifiedPen is a v2 group.
type unifiedPen struct {
	cgroup
	used time.Duration
}

func (p *unifiedPen) admit(sys *syscall.SysProcAttr, fork func() error) error {
	fd, err := unix.Open(string(p.cgroup), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open the cgroup %s: %w", p.cgroup, err)
	}
	defer unix.Close(fd)
	sys.UseCgroupFD, sys.CgroupFD = true, fd
	err = fork()
	if errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("cannot start a process in the cgroup %s: %w", p.cgroup, err)
	}
	return err
}

func (p *unifiedPen) freeze(frozen bool) {
	state := 0
	if frozen {
		state = 1
	}
	if err := p.set("cgroup.freeze", state); err != nil {
		log.Print(err)
	}
}

func (p *unifiedPen) remove() bool {
	p.used = time.Duration(p.number("cpu.stat", "usage_usec ")) * time.Microsecond
	return p.cgroup.remove()
}

func (p *unifiedPen) cpu() time.Duration { return p.used }

// freezerPen is a group of the v1 freezer.
type freezerPen struct {
	cgroup
	freezer hierarchy
}

func (p freezerPen) admit(_ *syscall.SysProcAttr, fork func() error) error {
	return p.freezer.visit(p.cgroup, fork)
}

func (p freezerPen) freeze(frozen bool) {
	state := "THAWED"
	if frozen {
		state = "FROZEN"
	}
	if err := p.set("freezer.state", state); err != nil {
		log.Print(err)
	}
}

func (p freezerPen) cpu() time.Duration { return 0 }
