package isolate

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/devices"
	"xce/agent/supervisor/procfs"
)

// daemonsLeaf is the v2 group into which the agent and the supervisor move,
// because a group that holds processes cannot pass controllers to its children.
const daemonsLeaf = "xce-daemons"

// MountTable is where cgroup file systems are looked for. Tests hide some.
var MountTable = "/proc/self/mountinfo"

// hierarchy is the supervisor's place in one cgroup file system.
type hierarchy struct {
	own     cgroup // where it was started
	root    cgroup // beneath own, for its tasks
	unified bool
	// optional says that it serves only for cpusets or devices, so that most runs need no group in it.
	optional bool
}

// hierarchies says which serves each purpose, or nil if none can. On most hosts one serves all.
type hierarchies struct {
	tracking, memory, cpu, pids *hierarchy // the first finds, freezes and kills a task's processes
	cpuset, devices             *hierarchy
	all                         []*hierarchy
}

// locator returns a function that finds this process's group for a v1 controller, or for v2 if that is empty.
func locator() func(controller string) cgroup {
	mounts, membership := procfs.Read(MountTable), procfs.Read("/proc/self/cgroup")
	return func(controller string) cgroup {
		own := ownCgroup(mounts, membership, controller)
		if controller == "" && filepath.Base(string(own)) == daemonsLeaf {
			return cgroup(filepath.Dir(string(own)))
		}
		return own
	}
}

func claimHierarchies(identity string, canStartIn func(cgroup string) bool) (found hierarchies) {
	locate := locator()
	claim := func(controller string) *hierarchy {
		own := locate(controller)
		if i := slices.IndexFunc(found.all, func(h *hierarchy) bool { return h.own == own }); i >= 0 {
			return found.all[i] // v1 controllers may be mounted together
		}
		h := &hierarchy{own, own.child(identity), controller == "", controller == "cpuset" || controller == "devices"}
		if own == "" || unix.Access(own.file("cgroup.procs"), unix.W_OK) != nil || h.root.make() != nil {
			return nil
		}
		if h.unified && !canStartIn(string(h.root)) {
			h.root.remove()
			return nil
		}
		found.all = append(found.all, h)
		return h
	}

	unified := claim("")
	choose := func(controller string) *hierarchy {
		if unified != nil && unified.enableController(controller) {
			return unified
		}
		return claim(controller)
	}
	if found.tracking = unified; unified == nil {
		found.tracking = claim("freezer")
	}
	found.memory, found.cpu, found.pids = choose("memory"), choose("cpu"), choose("pids")
	found.cpuset = choose("cpuset")
	fences := func(in *hierarchy) bool { return in != nil && devices.Probe(string(in.root), in.unified) == nil }
	if fences(unified) { // which needs no controller
		found.devices = unified
	} else if legacy := claim("devices"); fences(legacy) {
		found.devices = legacy
	}
	return found
}

// ownCgroup finds a process's group for a v1 controller, or for v2 if that is
// empty, from its mountinfo and cgroup files. It is empty if there is none.
func ownCgroup(mounts, membership, controller string) cgroup {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	var path string
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && lists(fields[1]) {
			path = fields[2]
		}
	}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		if controller == "" && system[0] == "cgroup2" || system[0] == "cgroup" && lists(system[2]) {
			// A container may have only a part of the hierarchy mounted.
			if within, err := filepath.Rel(mount[3], path); err == nil && filepath.IsLocal(within) && !strings.HasPrefix(path, "/..") {
				return cgroup(filepath.Join(mount[4], within))
			}
		}
	}
	return ""
}

// enableController gives a v2 controller to the children of the root, and reports whether
// it could. One may fail alone, as cpu does while there are real-time processes.
func (h *hierarchy) enableController(controller string) bool {
	if !slices.Contains(strings.Fields(h.own.read("cgroup.controllers")), controller) {
		return false
	}
	var err error
	if h.own.has("cgroup.type") { // the host's root group has no type, and may hold processes
		err = h.moveToLeaf()
	}
	for _, g := range []cgroup{h.own, h.root} {
		if err == nil {
			err = g.set("cgroup.subtree_control", "+"+controller)
		}
	}
	if err != nil {
		log.Printf("cannot use the %s controller: %v", controller, err)
	}
	return err == nil
}

// moveToLeaf moves the supervisor and its agent to a leaf, if nobody else is with them.
func (h *hierarchy) moveToLeaf() error {
	others, err := procfs.PIDs(h.own.file("cgroup.procs"))
	if err != nil {
		return err
	}
	for _, pid := range others {
		if pid != os.Getppid() || !runsThisProgram(pid) {
			return fmt.Errorf("process %d shares the cgroup %s; start the agent with systemd-run --scope -p Delegate=yes", pid, h.own)
		}
	}
	leaf := h.own.child(daemonsLeaf)
	err = leaf.make()
	for _, pid := range append(others, os.Getpid()) {
		if err == nil {
			err = leaf.set("cgroup.procs", pid)
		}
	}
	return err
}

func runsThisProgram(pid int) bool {
	own, _ := os.Readlink("/proc/self/exe")
	other, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return err == nil && strings.TrimSuffix(other, " (deleted)") == own
}
