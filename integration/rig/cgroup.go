package rig

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Bounds are the size of a small host. What is 0 is not bounded.
type Bounds struct {
	Mem   int64 // bytes, with no swap
	Pids  int
	Cores int // a quota of CPU time
}

// SmallHost is a cgroup beneath this process's own, in each hierarchy that its bounds need. It takes root.
type SmallHost struct {
	groups map[string]string // by controller
}

const cgroupMounts = "/sys/fs/cgroup"

// SmallHost makes the cgroups, of v1 or v2. Whatever is left in them at the end is killed.
func (c *Cluster) SmallHost(bounds Bounds) *SmallHost {
	c.t.Helper()
	h, name := &SmallHost{groups: map[string]string{}}, "rig-"+filepath.Base(c.folder("host-"))
	const period = 100_000 // the kernel's default, in microseconds
	mem, quota := strconv.FormatInt(bounds.Mem, 10), strconv.Itoa(bounds.Cores*period)
	for _, bound := range []struct {
		controller string
		given      bool
		v1, v2     []string // a file and its value, and so on
	}{
		{"memory", bounds.Mem != 0, []string{"memory.limit_in_bytes", mem, "memory.swappiness", "0"}, []string{"memory.max", mem, "memory.swap.max", "0"}},
		{"pids", bounds.Pids != 0, []string{"pids.max", strconv.Itoa(bounds.Pids)}, []string{"pids.max", strconv.Itoa(bounds.Pids)}},
		{"cpu", bounds.Cores != 0, []string{"cpu.cfs_quota_us", quota}, []string{"cpu.max", quota}},
	} {
		own, unified := ownCgroup(c.t, bound.controller)
		settings := bound.v1
		if unified {
			settings = bound.v2
			if err := os.WriteFile(own+"/cgroup.subtree_control", []byte("+cpuset +"+bound.controller), 0); err != nil { // as systemd delegates
				c.t.Fatalf("under cgroup v2 a small host can be made only from the root cgroup: %v", err)
			}
		}
		group := filepath.Join(own, name)
		if err := os.Mkdir(group, 0o755); !errors.Is(err, fs.ErrExist) {
			must(c.t, err)
			c.afterClose(func() { Eventually(c.t, "the removal of "+group, func() bool { return removeCgroup(group) }) })
		}
		h.groups[bound.controller] = group
		for ; bound.given && len(settings) > 0; settings = settings[2:] {
			must(c.t, os.WriteFile(filepath.Join(group, settings[0]), []byte(settings[1]), 0))
		}
	}
	return h
}

// Enter is the Prefix that starts an agent in the host.
func (h *SmallHost) Enter() []string {
	script := ""
	for _, group := range h.groups {
		script += "echo $$ >" + Quote(group+"/cgroup.procs") + " && "
	}
	return Shell(script + "true")
}

// Threads counts the threads of every process in the host.
func (h *SmallHost) Threads() int {
	return slices.Max(append(readNumbers(h.groups["pids"]+"/pids.current"), 0))
}

// Processes returns the id of every process in the host.
func (h *SmallHost) Processes() (pids []int) {
	for _, group := range cgroupTree(h.groups["pids"]) {
		pids = append(pids, readNumbers(group+"/cgroup.procs")...)
	}
	return slices.Compact(slices.Sorted(slices.Values(pids)))
}

// ownCgroup finds this process's cgroup for a controller, where systemd would have mounted it.
func ownCgroup(t T, controller string) (dir string, unified bool) {
	t.Helper()
	membership, err := os.ReadFile("/proc/self/cgroup")
	must(t, err)
	for line := range strings.Lines(string(membership)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if slices.Contains(strings.Split(fields[1], ","), controller) {
			return filepath.Join(cgroupMounts, controller, fields[2]), false
		} else if fields[1] == "" {
			dir = filepath.Join(cgroupMounts, fields[2])
		}
	}
	return dir, true
}

// cgroupTree lists a group and those beneath it, children first.
func cgroupTree(root string) (groups []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() { // groups come and go
			groups = append(groups, path)
		}
		return nil
	})
	slices.Reverse(groups)
	return groups
}

func removeCgroup(root string) (gone bool) {
	for _, group := range cgroupTree(root) {
		for _, pid := range readNumbers(group + "/cgroup.procs") {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone
		}
		_ = syscall.Rmdir(group) // fails until its processes have
	}
	return len(cgroupTree(root)) == 0
}

// readNumbers returns the positive numbers in a file, if it exists.
func readNumbers(path string) (numbers []int) {
	text, _ := os.ReadFile(path)
	for word := range strings.FieldsSeq(string(text)) {
		if n, _ := strconv.Atoi(word); n > 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
