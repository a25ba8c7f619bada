package topology

import (
	"cmp"
	"fmt"
	"slices"

	"xce/fsm/model"
)

// Step is the tasks that one step has on a host.
type Step struct {
	model.Binding
	Tasks int
	Slots int // of each, with those that ThreadsPerCore leaves idle
	Job   Set // the threads that they may have
	Busy  Set // those of them that other steps hold
}

// Bound is where one task runs.
type Bound struct {
	Affinity Set
	Held     Set // what it keeps from other steps
}

// Kind returns the CPU binding that the step comes to, or "" for none.
func (s *Step) Kind() string {
	switch implied := s.CPU == "auto" || s.CPU == "fit" || s.CPU == "" && s.Tasks > 1; {
	case implied && s.TasksPerCore == 1 && s.ThreadsPerCore == 0:
		return "cores"
	case implied && s.TasksPerCore > 0:
		return "threads"
	case s.CPU == "none", s.CPU == "fit" && s.Tasks*s.Slots != s.Job.Len():
		return ""
	case s.CPU == "fit":
		return "auto"
	}
	return s.CPU
}

// Bind returns the place of each of a step's tasks, or why the binding cannot be had.
func (m *Machine) Bind(s *Step) ([]Bound, error) {
	list, err := model.ParseBindList(s.CPU, s.CPUList)
	if err != nil {
		return nil, err
	}
	var nodes []Set
	for _, node := range m.Nodes {
		nodes = append(nodes, node.Threads)
	}
	bound, kind := make([]Bound, s.Tasks), s.Kind()
	switch kind {
	case "auto", "threads", "cores":
		return m.divide(s, nil)
	case "sockets":
		return m.divide(s, partsIn(m.Sockets(), s.Job))
	case "ldoms":
		return m.divide(s, partsIn(nodes, s.Job))
	}
	unbound, threads, nodes := m.thin(s.Job, s.ThreadsPerCore), slices.Concat(s.Job.Without(s.Busy).IDs(), s.Job.Intersect(s.Busy).IDs()), partsIn(nodes, s.Job)
	for i := range bound {
		b := &bound[i]
		switch named := SetOf(list.For(i)...); kind {
		case "":
			b.Affinity = unbound
		case "rank":
			b.Affinity = SetOf(threads[i%len(threads)])
			b.Held = b.Affinity
		case "rank_ldom":
			b.Affinity = nodes[i%len(nodes)]
		case "map_cpu", "mask_cpu":
			if b.Affinity, b.Held = named, named; !named.Within(s.Job) {
				return nil, fmt.Errorf("CPU binding outside of the job's allocation: %s names CPUs %.80s, and the job has %s (%s) on this host", kind, named, s.Job, s.Job.Mask())
			}
		case "map_ldom", "mask_ldom":
			if b.Affinity, err = m.onNodes(named, s.Job); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("this host does not know the CPU binding %.40q", kind)
		}
	}
	return bound, nil
}

// partsIn returns what a set has of each group, where that is anything.
func partsIn(groups []Set, set Set) (parts []Set) {
	for _, group := range groups {
		if part := group.Intersect(set); !part.Empty() {
			parts = append(parts, part)
		}
	}
	return parts
}

// onNodes returns a job's threads on some nodes, of which each must have one.
func (m *Machine) onNodes(ids, job Set) (threads Set, err error) {
	var has Set
	for _, node := range m.Nodes {
		if part, id := node.Threads.Intersect(job), max(node.ID, 0); !part.Empty() {
			if has = has.Union(SetOf(id)); ids.Has(id) {
				threads = threads.Union(part)
			}
		}
	}
	if !ids.Within(has) {
		return Set{}, fmt.Errorf("CPU binding outside of the job's allocation: it names NUMA nodes %.80s, and the job's CPUs on this host are on %s", ids, has)
	}
	return threads, nil
}

// thin leaves at most so many threads of each core, or all for 0.
func (m *Machine) thin(threads Set, perCore int32) Set {
	if perCore == 0 {
		return threads
	}
	var ids []int
	for _, core := range m.Cores {
		most := len(ids) + int(perCore)
		for _, id := range core.Threads {
			if threads.Has(id) && len(ids) < most {
				ids = append(ids, id)
			}
		}
	}
	return SetOf(ids...)
}

// divide gives each task threads of its own. With domains, tasks take turns among those, and each is bound to the ones that it is in.
func (m *Machine) divide(s *Step, domains []Set) ([]Bound, error) {
	slots, kind := min(s.Slots, s.Job.Len()), s.Kind()
	uses := slots
	if s.ThreadsPerCore > 0 {
		uses = min(slots, max(s.Slots*int(s.ThreadsPerCore)/m.ThreadsPerCore(), 1), m.thin(s.Job, s.ThreadsPerCore).Len())
	}
	bound, d := make([]Bound, s.Tasks), newDivision(m, s)
	for i := range bound {
		want := Want{Threads: slots, Whole: s.ThreadsPerCore > 0}
		if len(domains) > 0 {
			want.Near = domains[i%len(domains)]
		}
		b, ok := d.next(s.Job.Without(s.Busy), want, uses)
		if !ok {
			b, ok = d.next(s.Job, want, uses)
		}
		if !ok && s.Tasks*s.Slots > s.Job.Len() { // it is overcommitted, so tasks share
			d = newDivision(m, s)
			b, ok = d.next(s.Job, want, uses)
		}
		if !ok {
			return nil, s.tooFewCores(m)
		}
		var wider Set
		if kind == "cores" {
			wider = m.coresOf(b.Affinity)
		}
		for _, domain := range domains {
			if !domain.Intersect(b.Affinity).Empty() {
				wider = wider.Union(domain)
			}
		}
		bound[i] = Bound{b.Affinity.Union(wider.Intersect(s.Job).Without(s.Busy)), b.Held}
	}
	if len(domains) == 0 && s.Tasks*s.Slots <= s.Job.Len() { // neighbours in rank are neighbours on the machine
		place := map[int]int{}
		for i, id := range m.inOrder(s.Job) {
			place[id] = i
		}
		slices.SortStableFunc(bound, func(a, b Bound) int { return place[a.Held.IDs()[0]] - place[b.Held.IDs()[0]] })
	}
	return bound, nil
}

func (s *Step) tooFewCores(m *Machine) error {
	limit := fmt.Sprintf("--threads-per-core=%d", s.ThreadsPerCore)
	if s.TasksPerCore > 0 {
		limit = fmt.Sprintf("--ntasks-per-core=%d", s.TasksPerCore)
	}
	return fmt.Errorf("%d tasks do not fit with %s, since the job's CPUs on this host (%s) are on %d cores; give that option to the job too",
		s.Tasks, limit, s.Job, m.CountCores(s.Job))
}

// division is what a step's tasks have taken so far.
type division struct {
	*Machine
	step        *Step
	taken       Set
	used, tasks []int32 // on each core
}

func newDivision(m *Machine, s *Step) *division {
	return &division{Machine: m, step: s, used: make([]int32, len(m.Cores)), tasks: make([]int32, len(m.Cores))}
}

// next takes one task's threads, and binds it to as many of them as it uses.
func (d *division) next(among Set, want Want, uses int) (b Bound, ok bool) {
	b.Held = d.Choose(among.Without(d.taken), want)
	mostUsed, mostTasks := cmp.Or(d.step.ThreadsPerCore, MaxID), cmp.Or(d.step.TasksPerCore, MaxID)
	var ids []int
	for i, core := range d.Cores {
		most := min(uses, len(ids)+int(mostUsed-d.used[i]))
		for _, id := range core.Threads {
			if b.Held.Has(id) && len(ids) < most {
				ids = append(ids, id)
			}
		}
	}
	if len(ids) < uses {
		return Bound{}, false
	}
	b.Affinity, d.taken = SetOf(ids...), d.taken.Union(b.Held)
	for i, core := range d.Cores {
		if n := core.count(b.Affinity); n > 0 {
			if d.used[i], d.tasks[i] = d.used[i]+int32(n), d.tasks[i]+1; d.used[i] == mostUsed || d.tasks[i] == mostTasks {
				d.taken = d.taken.Union(SetOf(core.Threads...))
			}
		}
	}
	return b, true
}

// BindMemory returns the nodes for the memory of a host's nth task, or none if it is not bound.
func (m *Machine) BindMemory(b *model.Binding, nth int, affinity Set) (Set, error) {
	mems := cmp.Or(m.Mems, SetOf(0))
	switch b.Mem {
	case "", "none":
		return Set{}, nil
	case "local":
		return cmp.Or(m.LocalMems(affinity), mems), nil
	case "rank":
		return SetOf(mems.IDs()[nth%mems.Len()]), nil
	case "map_mem", "mask_mem":
		list, err := model.ParseBindList(b.Mem, b.MemList)
		named := SetOf(list.For(nth)...)
		if err == nil && !named.Within(mems) {
			err = fmt.Errorf("%s names NUMA nodes %.80s, and this host has memory for jobs on %s", b.Mem, named, mems)
		}
		return named, err
	}
	return Set{}, fmt.Errorf("this host does not know the memory binding %.40q", b.Mem)
}
