package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
)

// cgroup is the directory of a v1 or v2 cgroup.
type cgroup string

func (g cgroup) child(name string) cgroup { return g + "/" + cgroup(name) }

func (g cgroup) file(name string) string { return string(g) + "/" + name }

func (g cgroup) has(file string) bool { return unix.Access(g.file(file), unix.F_OK) == nil }

func (g cgroup) read(file string) string { return procfs.Read(g.file(file)) }

// number returns the number in a file, or 0 if there is none.
func (g cgroup) number(file string) int64 { return procfs.Number(g.read(file), "") }

// make creates the cgroup. It is world-readable, since language runtimes look up their own limits.
func (g cgroup) make() error {
	if err := unix.Mkdir(string(g), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot make the cgroup %s: %w", g, err)
	}
	return nil
}

func (g cgroup) set(file string, value any) error {
	if err := writeFile(g.file(file), value); err != nil {
		return fmt.Errorf("cannot write %v to %s: %w", value, g.file(file), err)
	}
	return nil
}

func writeFile(path string, value any) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Write(fd, fmt.Append(nil, value))
	}
	return err
}

// ignoreMissing ignores the error for a missing file.
func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// tree returns g and all the cgroups beneath it, children first. A task with enough rights may have made cgroups of its
// own.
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

// members returns the pids in g and the cgroups beneath it.
func (g cgroup) members() []int {
	var members []int
	for _, group := range g.tree() {
		pids, _ := procfs.PIDs(group.file("cgroup.procs"))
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
		_ = group.set("freezer.state", "THAWED") // in v1, a frozen process does not die until it is thawed
	}
}

// remove removes g and the cgroups beneath it, and reports whether they are gone. It fails if they hold a process.
func (g cgroup) remove() bool {
	gone := func(g cgroup) bool { return ignoreMissing(unix.Rmdir(string(g))) == nil }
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

func signalEach(pids []int, sig unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, sig) // it may have ended since
	}
}
