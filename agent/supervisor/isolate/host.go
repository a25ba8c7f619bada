// Package isolate keeps tasks from one another and from xce's daemons, and keeps track of their processes.
//
// With cgroups of either version, it makes this tree beneath the supervisor's own group:
//
//	xce-ID                 all jobs: the host's memory and pids, less the daemons' reserve
//	├── RUN                a run that has reserved memory, capped at that
//	│   └── task-N
//	└── unreserved         the memory that is reserved for no run
//	    └── RUN
//	        └── task-N
//	xce-ID-hooks           outside those limits, so that no job can make a hook fail
//
// Each RUN has a CPU weight, a cap on pids and, where it needs them, a cpuset and a list of devices that it may not open.
// A v1 hierarchy has only the levels that its controllers need.
package isolate

import (
	"cmp"
	"crypto/rand"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/reap"
	"xce/agent/supervisor/topology"
	"xce/fsm/model"
)

const (
	unreservedGroup = "unreserved"
	hooksSuffix     = "-hooks"
)

// Host tracks and limits tasks, with whatever cgroups this host has.
type Host struct {
	Capacity       Capacity
	Topology       model.Topology
	CanDenyDevices bool     // the host can deny devices to tasks (protocol.Process.Deny)
	Unenforced     []string // descriptions of the limits that this host cannot enforce

	hierarchies
	forJobs      Capacity // Capacity.ForJobs()
	reaper       *reap.Reaper
	processTrees *processTrees // nil where cgroups track processes
	evict        func(id model.TaskID, outcome model.Outcome, detail string)
	wake         chan struct{} // wakes the monitor

	mu              sync.Mutex
	offer           Capacity // what the agent offers to jobs; CPUs counts slots
	runs            map[model.RunID]*run
	holdings        map[model.RunID]int64 // each model.Holding's memory, which stays reserved even while the run has no task here
	spare           []*run                // unused cgroups that are kept for reuse, oldest first
	nonce           string                // in cgroups' names, to avoid those of an earlier supervisor, which may hold unkillable processes
	groupsMade      int                   // a counter, also in cgroups' names
	unremoved       []cgroup              // cgroups that still held a process; the monitor tries again
	reservedMem     int64                 // memory reserved by runs and holdings together
	unreservedSlots int64                 // slots of the runs that have reserved no memory
	plan            plan
	unreservedLimit int64 // memory limit of unreservedGroup, as last set
	cpus
	cpusetEnabled bool // the v2 cpuset controller is on for the runs' cgroups
}

// Open makes the cgroups for a supervisor's tasks. Later the Host calls evict for any task that must be killed to
// protect the others.
func Open(identity string, reaper *reap.Reaper, evict func(id model.TaskID, outcome model.Outcome, detail string)) *Host {
	h := &Host{
		Capacity: Measure(), reaper: reaper, evict: evict,
		runs: map[model.RunID]*run{}, wake: make(chan struct{}, 1), nonce: strings.ToLower(rand.Text()[:4]),
	}
	h.useMachine(topology.Read("/"))
	withAffinityPreserved(func() { h.hierarchies = claimHierarchies(identity, reaper.CanStartIn) })
	h.CanDenyDevices = h.devices != nil
	h.forJobs = h.Capacity.ForJobs()
	h.offer, h.unreservedLimit = h.forJobs, h.forJobs.Mem
	enforce := func(hier **hierarchy, what string, setUp func(*hierarchy) error) {
		if *hier != nil {
			if err := setUp(*hier); err != nil {
				log.Print(err)
				*hier = nil
			}
		}
		if *hier == nil {
			h.Unenforced = append(h.Unenforced, what)
		}
	}
	enforce(&h.cpuset, "confinement to cores (jobs can undo their affinity)", h.setUpCpuset)
	enforce(&h.cpu, "CPU shares", func(hier *hierarchy) error {
		// Against the rest of the host, all tasks together weigh as much as one process for each core.
		return hier.setWeight(hier.root, min(h.forJobs.CPUs*processWeight, maxWeight))
	})
	enforce(&h.pids, "limits on processes", func(hier *hierarchy) error { return hier.root.set("pids.max", h.forJobs.PIDs) })
	enforce(&h.memory, "memory limits", h.setUpMemory)
	if slices.Reverse(h.Unenforced); h.tracking == nil {
		h.processTrees = newProcessTrees(identity, reaper)
		h.Unenforced = append(h.Unenforced, "freezing (stop uses SIGSTOP)", "killing processes that hide from their job")
	}
	if len(h.all) > 0 {
		go h.monitor()
	}
	return h
}

func (h *Host) useMachine(m *topology.Machine) {
	h.machine, h.affinity, h.cpuAssignments, h.suspended = m, ownAffinity(), map[model.RunID]*cpuAssignment{}, map[model.TaskID]bool{}
	h.Topology = model.Topology{
		Sockets: int32(len(m.Sockets())), Nodes: int32(len(m.Nodes)), Cores: int32(len(m.Cores)),
		Threads: int32(m.Threads.Len()), ThreadsPerCore: int32(m.ThreadsPerCore()),
	}
}

func (h *Host) setUpMemory(hier *hierarchy) error {
	_ = hier.root.set("memory.use_hierarchy", 1) // only old v1 kernels have it off
	unreserved := hier.root.child(unreservedGroup)
	err := cmp.Or(hier.limitMemory(hier.root, h.forJobs.Mem), unreserved.make())
	for controller, serving := range map[string]*hierarchy{"memory": hier, "cpu": h.cpu, "pids": h.pids} {
		if err == nil && hier.unified && serving == hier {
			err = unreserved.set("cgroup.subtree_control", "+"+controller)
		}
	}
	return err
}

// SetOffer records how many slots and how much memory the agent offers to jobs.
func (h *Host) SetOffer(settings *protocol.Settings) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.offer.CPUs, h.offer.Mem = max(settings.Slots, 1), cmp.Or(settings.Mem, h.forJobs.Mem)
	h.updatePlan()
	h.threadPerSlot = settings.Slots <= int64(h.Topology.Threads)
	h.confineByDefault = h.threadPerSlot && settings.BindMode != model.BindNone
	h.refreshMachine()
	h.rebalance()
}

// SetHoldings keeps memory and threads reserved for runs that may have no task here at present. It replaces the previous list.
func (h *Host) SetHoldings(holdings []model.Holding) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holdings, h.reservedMem = map[model.RunID]int64{}, 0
	for _, holding := range holdings {
		h.holdings[holding.Run] = holding.Mem
		h.reservedMem += holding.Mem
	}
	for _, r := range h.runs {
		h.reservedMem += h.reservedOutsideHoldings(r)
	}
	for id := range h.cpuAssignments {
		h.releaseIdleCPUs(id)
	}
	h.updatePlan()
}

// reservedOutsideHoldings returns a run's reserved memory, or 0 if its holding already counts that.
func (h *Host) reservedOutsideHoldings(r *run) int64 {
	if _, held := h.holdings[r.id]; held {
		return 0
	}
	return r.reservedMem
}

// Roots returns the top-level cgroups that hold all tasks.
func (h *Host) Roots() (roots []string) {
	for _, hier := range h.all {
		if roots = append(roots, string(hier.root)); hier == h.tracking {
			roots = append(roots, string(hier.root)+hooksSuffix)
		}
	}
	return roots
}

// Close removes the cgroups.
func (h *Host) Close() {
	for _, root := range h.Roots() {
		if !cgroup(root).remove() {
			log.Printf("cannot remove the cgroup %s", root)
		}
	}
}

// survivorTimeout bounds the wait for killed processes that are stuck in the kernel. It is safe to go on without them:
// they will never run their own code again.
const survivorTimeout = 10 * time.Second

// KillSurvivors kills what is left of an earlier supervisor's tasks. It finds the processes in that supervisor's Roots
// and, if any task was unfinished, by their RLIMIT_LOCKS (see mark). It never uses a stored pid, which may have been reused.
func KillSurvivors(identity string, roots []string, unfinished bool) {
	// Skip other supervisors' cgroups: the list may come from a copy of the spool of a supervisor that still runs.
	roots = slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return strings.TrimSuffix(filepath.Base(root), hooksSuffix) != identity })
	for began := time.Now(); time.Since(began) < survivorTimeout; time.Sleep(time.Millisecond + time.Since(began)/8) {
		var marked []int
		if unfinished {
			marked = findMarked(firstMark(identity).sameSupervisor)
			signalEach(marked, unix.SIGKILL)
		}
		roots = slices.DeleteFunc(roots, func(root string) bool {
			cgroup(root).kill()
			return cgroup(root).remove()
		})
		if len(marked) == 0 && len(roots) == 0 {
			return
		}
	}
	log.Print("some processes of the last supervisor's tasks were killed, but have not ended")
}
