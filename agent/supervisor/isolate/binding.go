package isolate

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
	"xce/agent/supervisor/topology"
)

// boundStep is the places of a step's tasks on this host. They are chosen together, though the tasks come one by one.
type boundStep struct {
	tasks       []topology.Bound // by their rank here
	holds       bool
	live, ended int
}

// bind works out where a task's first process goes. An error is the job's fault.
func (t *Task) bind(g *cpuAssignment, p *protocol.Process) error {
	h, b, place := t.host, p.Binding, &t.Container.Placement
	if b == nil {
		if g.confined {
			place.Affinity = g.threads.Words()
		}
		return nil
	}
	step, err := h.bindStep(g, p)
	if err != nil {
		return err
	}
	rank := int(p.Place.Rank) % len(step.tasks)
	t.step, t.rank, step.live = step, rank, step.live+1
	affinity := step.tasks[rank].Affinity
	if g.confined || affinity != h.machine.Threads {
		place.Affinity = affinity.Words()
	}
	nodes, err := h.machine.BindMemory(b, rank, affinity)
	if err == nil && !nodes.Empty() {
		err = h.bindMemory(place, nodes, b.MemPrefer)
	}
	if b.Verbose {
		place.Note = describeBinding(p, "cpu-bind=MASK", affinity)
		if !nodes.Empty() {
			place.Note += describeBinding(p, "mem-bind=MASK", nodes)
		}
	}
	return err
}

func (h *Host) bindStep(g *cpuAssignment, p *protocol.Process) (*boundStep, error) {
	if step := g.steps[p.ID.Step]; step != nil {
		return step, nil
	}
	s := topology.Step{Binding: *p.Binding, Tasks: max(int(p.Place.Tasks), 1), Slots: int(min(max(p.Place.Slots, 1), topology.MaxID)), Job: h.allowedThreads(g)}
	switch kind := s.Kind(); {
	case g.confined, kind == "", len(s.CPUList) > 0:
	case kind == "auto": // nobody has asked for it by name
		s.CPU = "none"
	default: // so that the tasks of runs that are not confined do not all take the first threads
		if g.threads.Empty() {
			h.assignThreads(g)
		}
		s.Job = g.threads
	}
	for _, other := range g.steps {
		if p.Place.Holds && other.holds && other.live > 0 { // the rest of its tasks may never come
			for _, task := range other.tasks {
				s.Busy = s.Busy.Union(task.Held)
			}
		}
	}
	tasks, err := h.machine.Bind(&s)
	if err != nil {
		return nil, err
	}
	if g.steps == nil {
		g.steps = map[uint32]*boundStep{}
	}
	g.steps[p.ID.Step] = &boundStep{tasks: tasks, holds: p.Place.Holds}
	return g.steps[p.ID.Step], nil
}

// unbind frees a task's threads for other steps.
func (t *Task) unbind(g *cpuAssignment) {
	if step := t.step; step != nil {
		step.tasks[t.rank].Held = topology.Set{}
		if step.live, step.ended = step.live-1, step.ended+1; step.ended == len(step.tasks) {
			delete(g.steps, t.id.Step)
		}
	}
}

// The modes of set_mempolicy(2).
const (
	policyPreferred = 1
	policyBind      = 2
)

func (h *Host) bindMemory(place *spawn.Placement, nodes topology.Set, prefer bool) error {
	// A kernel may lack the call, and containers forbid it.
	if _, _, errno := unix.RawSyscall6(unix.SYS_GET_MEMPOLICY, 0, 0, 0, 0, 0, 0); errno != 0 {
		if h.machine.Mems.Within(nodes) {
			return nil
		}
		return fmt.Errorf("this host cannot bind memory: %w", errno)
	}
	if place.MemPolicy, place.MemNodes = policyBind, nodes.Words(); prefer {
		place.MemPolicy = policyPreferred // which takes the first of them
	}
	return nil
}

// describeBinding has the form of Slurm's line, less the process id.
func describeBinding(p *protocol.Process, what string, set topology.Set) string {
	host := environ.Get(p.Env, "XCE_HOST")
	return fmt.Sprintf("%s - %s, task %2d %2d: mask %s set\n", what, cmp.Or(host, "localhost"), p.ID.Rank, p.Place.Rank, set.Mask())
}

// Environment returns a task's, with what its placement adds. Open MPI's mpirun ignores its own affinity, and binds ranks from
// the first core of its cpuset. So where jobs have one in common, it is told to bind none, unless the job has the host to itself.
func (t *Task) Environment(env []string) []string {
	h, r := t.host, t.run
	h.mu.Lock()
	g := h.cpuAssignments[r.id]
	mpirunWouldOverlap := g != nil && !r.hasCpuset && (g.confined && g.threads != h.machine.Threads || !h.threadPerSlot && r.slots < h.offer.CPUs)
	h.mu.Unlock()
	if !mpirunWouldOverlap {
		return env
	}
	return environ.WithDefaults(slices.Clip(env), "OMPI_MCA_rtc=^hwloc", "PRTE_MCA_rtc=^hwloc") // versions 4 and 5
}
