package topology

import (
	"cmp"
	"slices"
)

// Want describes the threads that a job needs.
type Want struct {
	Threads int
	Whole   bool // cores that are wholly free count for more than all else
	Near    Set  // such as the threads on its GPUs' nodes
}

// Choose returns as many of the free threads as are wanted, or all if there are no more. In order of weight, they are
//
//   - near, if enough of those are free;
//   - on as few nodes as will do;
//   - on cores that are wholly free, which are filled one by one;
//   - on the node with the least to spare, which keeps the others for wider jobs.
func (m *Machine) Choose(free Set, want Want) Set {
	if free = free.Intersect(m.Threads); free.Len() <= want.Threads {
		return free
	}
	if want.Whole {
		if whole := free.Without(m.coresOf(m.Threads.Without(free))); whole.Len() >= want.Threads {
			free = whole
		}
	}
	if near := free.Intersect(want.Near); near.Len() >= want.Threads {
		free = near
	}
	return take(m.chooseNodes(free, want.Threads, want.Near), free, want.Threads)
}

// coresOf returns some threads with their siblings.
func (m *Machine) coresOf(threads Set) Set {
	var ids []int
	for _, core := range m.Cores {
		if core.count(threads) > 0 {
			ids = append(ids, core.Threads...)
		}
	}
	return SetOf(ids...)
}

func (c Core) count(among Set) (n int) {
	for _, id := range c.Threads {
		if among.Has(id) {
			n++
		}
	}
	return n
}

func take(nodes []*Node, free Set, n int) Set {
	chosen := make([]int, 0, n)
	takeFrom := func(core Core) {
		for _, id := range core.Threads {
			if free.Has(id) && len(chosen) < n {
				chosen = append(chosen, id)
			}
		}
	}
	var shared []Core
	for _, node := range nodes {
		for _, core := range node.cores {
			if has := core.count(free); has == len(core.Threads) {
				takeFrom(core)
			} else if has > 0 {
				shared = append(shared, core)
			}
		}
	}
	if len(chosen) < n {
		slices.SortStableFunc(shared, func(a, b Core) int { return b.count(free) - a.count(free) })
		for _, core := range shared {
			takeFrom(core)
		}
	}
	return SetOf(chosen...)
}

// vacancy is what one node has to offer.
type vacancy struct {
	node     *Node
	free     int // threads
	whole    int // those of them whose whole core is free
	near     int // those of them that are near
	distance int // from the nodes that have been chosen
}

// vacancies returns the nodes, with the most free threads first.
func (m *Machine) vacancies(free, near Set) []vacancy {
	all := make([]vacancy, len(m.Nodes))
	for i := range all {
		v := &all[i]
		v.node = &m.Nodes[i]
		for _, core := range v.node.cores {
			threads := core.count(free)
			if v.free += threads; threads == len(core.Threads) {
				v.whole += threads
			}
			if near.Has(core.Threads[0]) {
				v.near += threads
			}
		}
	}
	slices.SortStableFunc(all, func(a, b vacancy) int { return b.free - a.free })
	return all
}

// chooseNodes returns the fewest that have n free threads between them.
func (m *Machine) chooseNodes(free Set, n int, near Set) (chosen []*Node) {
	left, wantWhole := m.vacancies(free, near), n
	for n > 0 {
		least := n // any node with this many can be one of the fewest
		for i := 0; left[i].free < least; i++ {
			least -= left[i].free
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
