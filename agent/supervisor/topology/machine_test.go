package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// tree is a fake machine's files in /sys and /proc, by path.
type tree map[string]string

const cpuDir, nodeDir = "sys/devices/system/cpu/", "sys/devices/system/node/"

// core adds a core, given the list of its threads.
func (f tree) core(socket int, list string) tree {
	threads, _ := Parse(list)
	online, _ := Parse(f[cpuDir+"online"])
	f[cpuDir+"online"], f[cpuDir+"present"] = online.Union(threads).String(), online.Union(threads).String()
	for id := range threads.All() {
		f[fmt.Sprintf("%scpu%d/topology/thread_siblings_list", cpuDir, id)] = list
		f[fmt.Sprintf("%scpu%d/topology/physical_package_id", cpuDir, id)] = fmt.Sprint(socket)
	}
	return f
}

func (f tree) node(id int, threads string, kB int, distances string) tree {
	dir := fmt.Sprintf("%snode%d/", nodeDir, id)
	f[dir+"cpulist"], f[dir+"distance"], f[dir+"meminfo"] = threads, distances, fmt.Sprintf("\nNode %d MemTotal:  %d kB", id, kB)
	return f
}

func (f tree) with(path, text string) tree {
	f[path] = text
	return f
}

func (f tree) read(t testing.TB) *Machine {
	root := t.TempDir()
	for path, text := range f {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Read(root)
}

// regular has a socket for each node, and numbers a core's threads in a row.
func regular(nodes, cores, threads int) tree {
	f, perNode := tree{}, cores*threads
	for n := range nodes {
		for first := n * perNode; first < (n+1)*perNode; first += threads {
			f.core(n, fmt.Sprintf("%d-%d", first, first+threads-1))
		}
		f.node(n, fmt.Sprintf("%d-%d", n*perNode, (n+1)*perNode-1), 1<<20, "")
	}
	return f
}

func hybrid() tree {
	return tree{}.core(0, "0").core(0, "1").core(0, "2-3").core(0, "4-5").node(0, "0-5", 1, "10")
}

func describe(m *Machine) string {
	var text strings.Builder
	for _, core := range m.Cores {
		fmt.Fprintf(&text, "n%d:%s ", m.Nodes[core.Node].ID, SetOf(core.Threads...))
	}
	fmt.Fprintf(&text, "sockets=%s smt=%d mems=%s offline=%s", m.Sockets(), m.ThreadsPerCore(), m.Mems, m.Offline)
	return text.String()
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		name  string
		files tree
		want  string
	}{
		{"siblings far apart", tree{}.core(0, "0,2").core(1, "1,3").node(0, "0,2", 1, "10 21").node(1, "1,3", 1, "21 10"),
			"n0:0,2 n1:1,3 sockets=[0,2 1,3] smt=2 mems=0-1 offline="},
		{"hybrid", hybrid(), "n0:2-3 n0:4-5 n0:0 n0:1 sockets=[0-5] smt=2 mems=0 offline="},
		{"big and little", regular(1, 2, 1).with(cpuDir+"cpu0/cpu_capacity", "400").with(cpuDir+"cpu1/cpu_capacity", "1024"),
			"n0:1 n0:0 sockets=[0-1] smt=1 mems=0 offline="},
		{"sparse nodes, without threads or memory", tree{}.core(0, "0").core(0, "1").node(8, "0", 1, "").node(33, "1", 0, "").node(250, "", 1, ""),
			"n8:0 n33:1 sockets=[0-1] smt=1 mems=8,250 offline="},
		{"offline", regular(2, 1, 2).with(cpuDir+"online", "1-3"), "n0:1 n1:2-3 sockets=[1 2-3] smt=2 mems=0-1 offline=0"},
		{"a node is offline, and its threads are not", tree{}.core(0, "0").core(1, "1").node(1, "1", 1, "21 10"),
			"n-1:0 n1:1 sockets=[0 1] smt=1 mems=1 offline="},
		{"a cpuset", regular(2, 2, 2).with("proc/self/status", "Cpus_allowed_list:\t5-99\nMems_allowed_list:\t1"),
			"n1:6-7 n1:5 sockets=[5-7] smt=2 mems=1 offline="},
		{"no NUMA", tree{}.core(0, "0-1"), "n-1:0-1 sockets=[0-1] smt=2 mems= offline="},
		{"no /sys", tree{"proc/self/status": "Cpus_allowed_list:\t2,4"}, "n-1:2 n-1:4 sockets=[2,4] smt=1 mems= offline="},
	} {
		if got := describe(c.files.read(t)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestReadThisHost(t *testing.T) {
	for _, root := range []string{"/", t.TempDir()} {
		if got := Read(root).Threads; got.Len() != runtime.NumCPU() {
			t.Errorf("under %s: the threads are %s, but the process has %d", root, got, runtime.NumCPU())
		}
	}
}

func TestLocalMems(t *testing.T) {
	m := regular(3, 1, 1).node(1, "1", 0, "30 10 20").read(t)
	for threads, want := range map[string]string{"0": "0", "1": "2", "0-2": "0,2"} {
		if got := m.LocalMems(set(t, threads)).String(); got != want {
			t.Errorf("threads %s: got nodes %s, want %s", threads, got, want)
		}
	}
}
