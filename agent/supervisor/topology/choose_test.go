package topology

import (
	"math/bits"
	"math/rand/v2"
	"testing"
)

func TestChoose(t *testing.T) {
	two, mixed := regular(2, 2, 2).read(t), hybrid().read(t)
	four := regular(4, 1, 2).node(0, "0-1", 1, "10 32 12 32").read(t)
	for _, c := range []struct {
		name       string
		machine    *Machine
		free, near string
		n          int
		want       string
	}{
		{"a whole core", two, "0-7", "", 2, "0-1"},
		{"not the sibling of a busy thread", two, "1-7", "", 1, "2"},
		{"nor on that account the fuller node", two, "1,3-7", "", 1, "4"},
		{"a sibling once no core is free", two, "1,3,5", "", 1, "5"},
		{"whole cores first", two, "1-3", "", 2, "2-3"},
		{"one node", two, "2-7", "", 4, "4-7"},
		{"one node, though with a sibling", two, "1-3,6-7", "", 3, "1-3"},
		{"the fuller node", two, "0-5", "", 2, "4-5"},
		{"near", two, "0-7", "4-7", 2, "4-5"},
		{"near, though siblings", two, "0-3,5,7", "4-7", 2, "5,7"},
		{"one far node rather than two", two, "0-5", "4-7", 4, "0-3"},
		{"as many near as can be", two, "0-7", "4-7", 6, "0-1,4-7"},
		{"nodes that are close", four, "0-7", "", 4, "0-1,4-5"},
		{"fast cores first", mixed, "0-5", "", 5, "0,2-5"},
		{"a slow core before a sibling", mixed, "0-1,3,5", "", 1, "0"},
		{"too few", two, "3,99", "", 2, "3"},
		{"none", two, "0-7", "", 0, ""},
	} {
		if got := c.machine.Choose(set(t, c.free), Want{Threads: c.n, Near: set(t, c.near)}).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// fewestNodes finds the smallest number of nodes by brute force.
func fewestNodes(m *Machine, free Set, n int) int {
	fewest := len(m.Nodes)
	for choice := range uint(1) << len(m.Nodes) {
		has := 0
		for i, node := range m.Nodes {
			has += int(choice>>i&1) * node.Threads.Intersect(free).Len()
		}
		if has >= n {
			fewest = min(fewest, bits.OnesCount(choice))
		}
	}
	return fewest
}

func TestChooseProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, files := range []tree{regular(1, 8, 2), regular(4, 3, 2), regular(6, 2, 4), regular(5, 5, 1), hybrid()} {
		m := files.read(t)
		for range 2000 {
			free, near := randomSet(random, m.Threads.Len()), Set{}
			if random.IntN(2) == 0 {
				near = m.Nodes[random.IntN(len(m.Nodes))].Threads
			}
			n := random.IntN(free.Len() + 1)
			got := m.Choose(free, Want{Threads: n, Near: near})
			if free.Intersect(near).Len() >= n {
				free = free.Intersect(near)
			}
			var nodes, split, shared, passedOver int
			for _, node := range m.Nodes {
				if node.Threads.Intersect(got).Empty() {
					continue
				}
				nodes++
				for _, core := range node.cores {
					switch has, whole := core.count(got), core.count(free) == len(core.Threads); {
					case has > 0 && !whole:
						shared++
					case whole && has == 0:
						passedOver++
					case whole && has < len(core.Threads):
						split++
					}
				}
			}
			if got.Len() != n || !got.Within(free) || nodes != fewestNodes(m, free, n) || split > 1 || shared > 0 && passedOver+split > 0 {
				t.Fatalf("%s: %d of %s, near %s: got %s", describe(m), n, free, near, got)
			}
		}
	}
}

func BenchmarkChoose(b *testing.B) {
	m, random := regular(8, 32, 2).read(b), rand.New(rand.NewPCG(5, 6))
	free := m.Threads.Without(randomSet(random, 300))
	for b.Loop() {
		m.Choose(free, Want{Threads: 1 + random.IntN(128)})
	}
}

func TestChooseWholeCoresOnTwoNodes(t *testing.T) {
	m := regular(2, 3, 2).read(t)
	if got := m.Choose(set(t, "0-2,4,6-7"), Want{Threads: 4, WholeCores: true}).String(); got != "0-1,6-7" {
		t.Errorf("got %s", got)
	}
}
