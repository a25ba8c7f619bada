package topology

import (
	"cmp"
	"slices"
)

// vacancy is what one node has to offer.
type vacancy struct {
	node     *Node
	free     int // threads
	whole    int // those of them whose whole core is free
	near     int // those of them that are near
	distance int // from the nodes that have been chosen
}

// Choose returns n of the free threads, or all if there are no more. In order of weight, they are
//
//   - among near, if that has enough;
//   - on as few nodes as will do;
//   - on cores that are wholly free, which are filled one by one;
//   - on the node with the least to spare, which keeps the others for wider jobs.
func (m *Machine) Choose(free Set, n int, near Set) Set {
	if free = free.Intersect(m.Threads); free.Len() <= n {
		return free
	}
	if nearby := free.Intersect(near); nearby.Len() >= n {
		free = nearby
	}
	chosen := make([]int, 0, n)
	take := func(core Core) {
		for _, id := range core.Threads {
			if free.Has(id) && len(chosen) < n {
				chosen = append(chosen, id)
			}
		}
	}
	var shared []Core
	for _, node := range m.chooseNodes(free, n, near) {
		for _, core := range node.cores {
			switch has := core.count(free); {
			case has == len(core.Threads):
				take(core)
			case has > 0:
				shared = append(shared, core)
			}
		}
	}
	if len(chosen) < n {
		slices.SortStableFunc(shared, func(a, b Core) int { return b.count(free) - a.count(free) })
		for _, core := range shared {
			take(core)
		}
	}
	return SetOf(chosen...)
}

func (c Core) count(among Set) (n int) {
	for _, id := range c.Threads {
		if among.Has(id) {
			n++
		}
	}
	return n
}

// vacancies returns the nodes, with the most free threads first.
func (m *Machine) vacancies(free, near Set) []vacancy {
	all := make([]vacancy, len(m.Nodes))
	for i := range all {
		v := vacancy{node: &m.Nodes[i], near: m.Nodes[i].Threads.Intersect(near).Intersect(free).Len()}
		for _, core := range v.node.cores {
			has := core.count(free)
			if v.free += has; has == len(core.Threads) {
				v.whole += has
			}
		}
		all[i] = v
	}
	slices.SortStableFunc(all, func(a, b vacancy) int { return b.free - a.free })
	return all
}

// chooseNodes returns the fewest that have n free threads between them.
func (m *Machine) chooseNodes(free Set, n int, near Set) (chosen []*Node) {
	left, wantWhole := m.vacancies(free, near), n
	for n > 0 {
		// Any node with at least this many can be one of the fewest.
		least, others := n, 0
		for ; left[others].free < least; others++ {
			least -= left[others].free
		}
		better := func(a, b vacancy) bool {
			byWhole := min(b.whole, wantWhole) - min(a.whole, wantWhole)
			return cmp.Or(min(b.near, n)-min(a.near, n), byWhole, a.distance-b.distance, a.free-b.free) < 0
		}
		best := 0
		for i, v := range left {
			if v.free >= least && better(v, left[best]) {
				best = i
			}
		}
		v := left[best]
		chosen, left = append(chosen, v.node), slices.Delete(left, best, best+1)
		n, wantWhole = n-v.free, wantWhole-v.whole
		for i := range left {
			left[i].distance += v.node.distances[left[i].node.ID]
		}
	}
	return chosen
}
