package topology

import (
	"cmp"
	"slices"
)

// Want describes the threads that a job needs.
type Want struct {
	Threads int
	PerCore int // the most on one core, as long as there are other cores; 0 for all
	Near    Set // such as those on its GPUs' nodes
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
	s := search{free, cmp.Or(want.PerCore, MaxID)}
	if nearby := (search{free.Intersect(want.Near), s.perCore}); nearby.total(m.Cores) >= want.Threads {
		s = nearby
	}
	n := min(want.Threads, s.total(m.Cores))
	chosen := s.take(s.chooseNodes(m, n, want.Near), n)
	if want.Threads -= n; want.Threads > 0 {
		return chosen.Union(m.Choose(free.Without(chosen), want))
	}
	return chosen
}

type search struct {
	free    Set
	perCore int
}

// offer returns how many threads a core can give, and whether all of it is free.
func (s search) offer(core Core) (threads int, whole bool) {
	free := core.count(s.free)
	return min(free, s.perCore), free == len(core.Threads)
}

func (c Core) count(among Set) (n int) {
	for _, id := range c.Threads {
		if among.Has(id) {
			n++
		}
	}
	return n
}

func (s search) total(cores []Core) (total int) {
	for _, core := range cores {
		threads, _ := s.offer(core)
		total += threads
	}
	return total
}

func (s search) take(nodes []*Node, n int) Set {
	chosen := make([]int, 0, n)
	take := func(core Core) {
		most := min(n, len(chosen)+s.perCore)
		for _, id := range core.Threads {
			if s.free.Has(id) && len(chosen) < most {
				chosen = append(chosen, id)
			}
		}
	}
	var shared []Core
	for _, node := range nodes {
		for _, core := range node.cores {
			if threads, whole := s.offer(core); whole {
				take(core)
			} else if threads > 0 {
				shared = append(shared, core)
			}
		}
	}
	if len(chosen) < n {
		slices.SortStableFunc(shared, func(a, b Core) int { return b.count(s.free) - a.count(s.free) })
		for _, core := range shared {
			take(core)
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
func (s search) vacancies(m *Machine, near Set) []vacancy {
	all := make([]vacancy, len(m.Nodes))
	for i := range all {
		v := &all[i]
		v.node = &m.Nodes[i]
		for _, core := range v.node.cores {
			threads, whole := s.offer(core)
			if v.free += threads; whole {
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
func (s search) chooseNodes(m *Machine, n int, near Set) (chosen []*Node) {
	left, wantWhole := s.vacancies(m, near), n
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
