// Package topology reads how a host's hardware threads form cores, sockets and NUMA nodes, and chooses among them.
package topology

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Machine is the part of a host that a process may use.
type Machine struct {
	Threads Set    // online, and within the process's affinity and cpuset
	Offline Set    // present, but not online
	Mems    Set    // the NUMA nodes whose memory the process may use, including nodes that have no threads
	Cores   []Core // the cores that have any of Threads, sorted by node and then fastest first
	Nodes   []Node // the nodes that have any of Threads, sorted by ID
}

// Core is a physical core, with those of its threads that may be used.
type Core struct {
	Threads []int
	Socket  int // the kernel's number
	Node    int // an index in Machine.Nodes

	capacity int // the kernel's cpu_capacity: its speed relative to the other cores, or 0
}

// Node is a NUMA node.
type Node struct {
	ID      int // the kernel's number, or Unknown
	Threads Set

	cores     []Core      // a slice of Machine.Cores
	distances map[int]int // NUMA distances, by node ID
}

// UnknownNode is the node ID of threads that the kernel assigns to no node.
const UnknownNode = -1

// Read returns what this process may use, according to /sys and /proc under root. A thread that is not described there,
// as in some sandboxes, counts as a core of its own.
func Read(root string) *Machine {
	cpus, nodes := filepath.Join(root, "sys/devices/system/cpu"), filepath.Join(root, "sys/devices/system/node")
	status := readFile(root, "proc/self/status")
	online := readSet(cpus, "online")
	m := &Machine{Threads: restrictTo(online, wordAfter(status, "Cpus_allowed_list:"))}
	if !online.Empty() {
		m.Offline = readSet(cpus, "present").Without(online)
	}
	if m.Threads.Empty() {
		m.Threads, _ = Parse("0-" + strconv.Itoa(runtime.NumCPU()-1))
	}
	m.Mems = restrictTo(m.readNodes(nodes), wordAfter(status, "Mems_allowed_list:"))
	for i := range m.Nodes {
		m.Nodes[i].cores = readCores(cpus, m.Nodes[i].Threads, i)
		m.Cores = append(m.Cores, m.Nodes[i].cores...)
	}
	return m
}

// readFile returns a file's text, or "" if it cannot be read.
func readFile(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func wordAfter(text, key string) string {
	words := strings.Fields(text)
	if i := slices.Index(words, key); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

func readNumber(path ...string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(readFile(path...)))
	return n
}

func readSet(path ...string) Set {
	set, _ := Parse(readFile(path...))
	return set
}

// restrictTo returns the members of has that are in list. An empty set or list means unknown, and restricts nothing.
func restrictTo(has Set, list string) Set {
	allowed, _ := Parse(list)
	if has.Empty() || allowed.Empty() {
		return has.Union(allowed)
	}
	return has.Intersect(allowed)
}

// readNodes fills in m.Nodes, and returns the IDs of the nodes that have memory.
func (m *Machine) readNodes(dir string) (mems Set) {
	var ids []int
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if id, err := strconv.ParseUint(strings.TrimPrefix(entry.Name(), "node"), 10, 16); err == nil {
			ids = append(ids, int(id))
		}
	}
	slices.Sort(ids)
	left := m.Threads
	for _, id := range ids {
		files := filepath.Join(dir, "node"+strconv.Itoa(id))
		if wordAfter(readFile(files, "meminfo"), "MemTotal:") != "0" {
			mems = mems.Union(SetOf(id))
		}
		node := Node{ID: id, Threads: readSet(files, "cpulist").Intersect(left), distances: map[int]int{}}
		if row := strings.Fields(readFile(files, "distance")); len(row) == len(ids) {
			for i, word := range row {
				node.distances[ids[i]], _ = strconv.Atoi(word)
			}
		}
		if !node.Threads.Empty() {
			m.Nodes, left = append(m.Nodes, node), left.Without(node.Threads)
		}
	}
	if !left.Empty() {
		m.Nodes = slices.Insert(m.Nodes, 0, Node{ID: UnknownNode, Threads: left})
	}
	return mems
}

// readCores groups threads into cores by thread_siblings_list, since core_id is not unique within a socket on some
// machines.
func readCores(dir string, threads Set, node int) (cores []Core) {
	left := threads
	for id := range threads.All() {
		if !left.Has(id) {
			continue
		}
		files := filepath.Join(dir, "cpu"+strconv.Itoa(id))
		siblings := readSet(files, "topology/thread_siblings_list").Intersect(left).Union(SetOf(id))
		left = left.Without(siblings)
		cores = append(cores, Core{
			Threads: siblings.IDs(), Node: node,
			Socket:   readNumber(files, "topology/physical_package_id"),
			capacity: readNumber(files, "cpu_capacity"),
		})
	}
	// Where the kernel gives no capacity, as on Intel's hybrid CPUs, the fast cores are those with more threads.
	slices.SortStableFunc(cores, func(a, b Core) int {
		return cmp.Or(cmp.Compare(b.capacity, a.capacity), len(b.Threads)-len(a.Threads), a.Socket-b.Socket)
	})
	return cores
}

// Sockets returns the threads of each socket, in the order of Cores.
func (m *Machine) Sockets() (sockets []Set) {
	index := map[int]int{}
	for _, core := range m.Cores {
		if _, seen := index[core.Socket]; !seen {
			index[core.Socket], sockets = len(sockets), append(sockets, Set{})
		}
		sockets[index[core.Socket]] = sockets[index[core.Socket]].Union(SetOf(core.Threads...))
	}
	return sockets
}

// ThreadsPerCore returns the most threads that any core has.
func (m *Machine) ThreadsPerCore() (most int) {
	for _, core := range m.Cores {
		most = max(most, len(core.Threads))
	}
	return most
}

// CountCores returns how many cores some threads are on.
func (m *Machine) CountCores(threads Set) int { return m.limitPerCore(threads, 1).Len() }

// LocalMems returns the NUMA nodes that threads are on. A node whose memory cannot be used is replaced by the nearest
// whose memory can.
func (m *Machine) LocalMems(threads Set) (mems Set) {
	for _, node := range m.Nodes {
		switch {
		case node.Threads.Intersect(threads).Empty() || m.Mems.Empty():
		case m.Mems.Has(node.ID):
			mems = mems.Union(SetOf(node.ID))
		default:
			mems = mems.Union(SetOf(slices.MinFunc(m.Mems.IDs(), func(a, b int) int { return node.distances[a] - node.distances[b] })))
		}
	}
	return mems
}

// NodesOf returns all the threads of every NUMA node that has one of threads.
func (m *Machine) NodesOf(threads Set) (all Set) {
	for _, node := range m.Nodes {
		if !node.Threads.Intersect(threads).Empty() {
			all = all.Union(node.Threads)
		}
	}
	return all
}

// inOrder lists threads core by core.
func (m *Machine) inOrder(threads Set) (ids []int) {
	for _, core := range m.Cores {
		ids = core.appendThreads(ids, threads, MaxID)
	}
	return append(ids, threads.Without(m.Threads).IDs()...)
}

// Translator returns a function that maps an affinity within from to the same positions within to, for a job that moves
// between those threads. Disjoint affinities stay disjoint if to is large enough. An affinity that is not within from
// is unchanged.
func (m *Machine) Translator(from, to Set) func(affinity Set) Set {
	before, after := m.inOrder(from), m.inOrder(to)
	return func(affinity Set) Set {
		switch {
		case affinity == from:
			return to
		case !affinity.Within(from), len(before) < len(after) && affinity.Within(to):
			return affinity
		}
		var ids []int
		for i, id := range before {
			if affinity.Has(id) {
				ids = append(ids, after[i%len(after)])
			}
		}
		return SetOf(ids...)
	}
}
