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

// boundStep is the CPU bindings of a step's tasks on this host. They are all chosen together, though the tasks start
// one by one.
type boundStep struct {
	tasks       []topology.TaskBinding // by local rank
	exclusive   bool                   // the run's other exclusive steps may not use its tasks' threads
	live, ended int                    // how many of its tasks are running, and have ended
}

// bind sets the CPU affinity and memory policy of a task's first process. An error is the job's fault.
func (t *Task) bind(a *cpuAssignment, p *protocol.Process) error {
	h, b, placement := t.host, p.Binding, &t.Isolation.Placement
	if b == nil {
		if a.confined {
			placement.Affinity = a.threads.Words()
		}
		return nil
	}
	step, err := h.bindStep(a, p)
	if err != nil {
		return err
	}
	rank := int(p.StepPosition.Rank) % len(step.tasks)
	t.step, t.rank, step.live = step, rank, step.live+1
	affinity := step.tasks[rank].Affinity
	if a.confined || affinity != h.machine.Threads {
		placement.Affinity = affinity.Words()
	}
	nodes, err := h.machine.BindMemory(b, rank, affinity)
	if err == nil && !nodes.Empty() {
		err = h.bindMemory(placement, nodes, b.MemPrefer)
	}
	if b.Verbose {
		placement.Note = describeBinding(p, "cpu-bind=MASK", affinity)
		if !nodes.Empty() {
			placement.Note += describeBinding(p, "mem-bind=MASK", nodes)
		}
	}
	return err
}

// bindStep returns the bindings of a task's step, which it chooses for the step's first task.
func (h *Host) bindStep(a *cpuAssignment, p *protocol.Process) (*boundStep, error) {
	if step := a.steps[p.ID.Step]; step != nil {
		return step, nil
	}
	s := topology.Step{Binding: *p.Binding, Tasks: max(int(p.StepPosition.Tasks), 1), Slots: int(min(max(p.StepPosition.Slots, 1), topology.MaxID)), JobThreads: h.allowedThreads(a)}
	switch kind := s.Kind(); {
	case a.confined, kind == "", len(s.CPUList) > 0:
	case kind == "auto": // the user has not asked for a binding
		s.CPU = "none"
	default: // give an unconfined run threads of its own to bind to, or all such runs would bind to the first threads
		if a.threads.Empty() {
			h.assignThreads(a)
		}
		s.JobThreads = a.threads
	}
	for _, other := range a.steps {
		if p.StepPosition.ExclusiveSlots && other.exclusive && other.live > 0 { // a step with no live task holds nothing: its remaining tasks may never start
			for _, task := range other.tasks {
				s.Busy = s.Busy.Union(task.Held)
			}
		}
	}
	tasks, err := h.machine.Bind(&s)
	if err != nil {
		return nil, err
	}
	if a.steps == nil {
		a.steps = map[uint32]*boundStep{}
	}
	a.steps[p.ID.Step] = &boundStep{tasks: tasks, exclusive: p.StepPosition.ExclusiveSlots}
	return a.steps[p.ID.Step], nil
}

// unbind frees a task's threads for other steps.
func (t *Task) unbind(a *cpuAssignment) {
	if step := t.step; step != nil {
		step.tasks[t.rank].Held = topology.Set{}
		if step.live, step.ended = step.live-1, step.ended+1; step.ended == len(step.tasks) {
			delete(a.steps, t.id.Step)
		}
	}
}

// The modes of set_mempolicy(2).
const (
	policyPreferred = 1
	policyBind      = 2
)

func (h *Host) bindMemory(placement *spawn.Placement, nodes topology.Set, prefer bool) error {
	// Probe first: the kernel may lack memory policies, or this supervisor may run in a container that forbids them.
	if _, _, errno := unix.RawSyscall6(unix.SYS_GET_MEMPOLICY, 0, 0, 0, 0, 0, 0); errno != 0 {
		if h.machine.Mems.Within(nodes) {
			return nil
		}
		return fmt.Errorf("this host cannot bind memory: %w", errno)
	}
	if placement.MemPolicy, placement.MemNodes = policyBind, nodes.Words(); prefer {
		placement.MemPolicy = policyPreferred // this mode uses the first of the nodes
	}
	return nil
}

// describeBinding returns the line that Slurm prints for a verbose binding, without the process id.
func describeBinding(p *protocol.Process, what string, set topology.Set) string {
	host := environ.Get(p.Env, "XCE_HOST")
	return fmt.Sprintf("%s - %s, task %2d %2d: mask %s set\n", what, cmp.Or(host, "localhost"), p.ID.Rank, p.StepPosition.Rank, set.Mask())
}

// Environment returns env with the variables that the task's placement requires. Open MPI's mpirun ignores its own
// affinity, and binds ranks starting at the first core of its cpuset. So where jobs share a cpuset, mpirun is told not
// to bind, unless the job has the whole host.
func (t *Task) Environment(env []string) []string {
	h, r := t.host, t.run
	h.mu.Lock()
	a := h.cpuAssignments[r.id]
	mpirunWouldOverlap := a != nil && !r.hasCpuset && (a.confined && a.threads != h.machine.Threads || !h.threadPerSlot && r.slots < h.offer.CPUs)
	h.mu.Unlock()
	if !mpirunWouldOverlap {
		return env
	}
	return environ.WithDefaults(slices.Clip(env), "OMPI_MCA_rtc=^hwloc", "PRTE_MCA_rtc=^hwloc") // Open MPI 4 and 5
}
