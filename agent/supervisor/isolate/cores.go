package isolate

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/topology"
	"xce/fsm/model"
)

// cpus says which run has which hardware threads. The host's lock guards it.
//
// The leader counts slots, so on a host that has a thread for each, the runs that are
// not suspended always fit. A suspended run keeps its threads until another needs them.
type cpus struct {
	machine       *topology.Machine
	affinity      topology.Set // the supervisor's, when machine was read
	threadPerSlot bool         // there is a thread for each slot
	confines      bool         // by default

	cpuAssignments map[model.RunID]*cpuAssignment
	suspended      map[model.TaskID]bool // a task may be before it has been added
	anySuspended   atomic.Bool
	sequence       int
	needsRebalance atomic.Bool // some run has yet to get threads of its own
}

// cpuAssignment is one run's threads. It lasts while the run has a task here, or a holding.
type cpuAssignment struct {
	want     topology.Want
	confine  model.Confinement
	threads  topology.Set // none unless it is confined, or has bound a task
	confined bool         // to those
	since    int          // the sequence when it last began to run; of two that have a thread, the later moves
	run      *run         // nil while it has no task
	steps    map[uint32]*boundStep
}

func (h *Host) shouldConfine(g *cpuAssignment) bool {
	return g.confine == model.ConfineToCores || g.confine == model.ConfineByDefault && h.confines
}

func (h *Host) isSuspended(g *cpuAssignment) bool {
	return len(h.suspended) > 0 && g.run != nil && slices.ContainsFunc(g.run.tasks, func(t *Task) bool { return h.suspended[t.id] })
}

func (h *Host) markRunning(g *cpuAssignment) {
	h.sequence++
	g.since = h.sequence
}

// cpuAssignmentFor returns the CPU assignment of a task's run, or nil for a task of the host's own.
func (h *Host) cpuAssignmentFor(p *protocol.Process) *cpuAssignment {
	if p.Slots == 0 {
		return nil
	}
	g := h.cpuAssignments[p.ID.Run]
	if g == nil {
		near, _ := topology.Parse(p.NearCPUs) // only a preference
		g = &cpuAssignment{confine: p.Confine, want: topology.Want{Threads: int(min(p.Slots, topology.MaxID)), Near: near}}
		g.want.Whole = p.Binding != nil && p.Binding.ThreadsPerCore+p.Binding.TasksPerCore > 0
		h.cpuAssignments[p.ID.Run] = g
	}
	if g.run != nil {
		return g
	}
	h.markRunning(g)
	if g.confined = h.shouldConfine(g); g.confined || !g.threads.Empty() {
		h.assignThreads(g)
	}
	return g
}

// assignThreads is for a run that has no process on threads of its own. It keeps any that nobody has taken meanwhile.
func (h *Host) assignThreads(g *cpuAssignment) {
	h.refreshMachine()
	claims := h.otherClaims(g)
	if g.threads.Empty() || !g.threads.Within(h.claimedUpTo(claims, claimIdle)) {
		if g.threads = h.choose(g, claims); g.run == nil {
			clear(g.steps)
		}
	}
}

// How strong the claim on a thread is. Each run that is using it adds claimRunning.
const (
	claimNone = iota
	claimSuspended
	claimIdle // by a run with no task here, which may be suspended too
	claimRunning
)

func (h *Host) otherClaims(own *cpuAssignment) map[int]int {
	claims := make(map[int]int, h.machine.Threads.Len())
	for _, g := range h.cpuAssignments {
		if g == own || g.threads.Empty() {
			continue
		}
		suspended := h.isSuspended(g)
		for id := range g.threads.All() {
			switch {
			case suspended:
				claims[id] = max(claims[id], claimSuspended)
			case g.run == nil:
				claims[id] = max(claims[id], claimIdle)
			default:
				claims[id] += claimRunning - claims[id]%claimRunning
			}
		}
	}
	return claims
}

func (h *Host) claimedUpTo(claims map[int]int, most int) topology.Set {
	return topology.SetOf(slices.DeleteFunc(h.machine.Threads.IDs(), func(id int) bool { return claims[id] > most })...)
}

// choose takes threads from other runs only as far as it must, and shares the least used if it comes to that.
func (h *Host) choose(g *cpuAssignment, claims map[int]int) (chosen topology.Set) {
	want := g.want
	want.Threads = min(want.Threads, h.machine.Threads.Len())
	want.Near = cmp.Or(want.Near, h.machine.NodesOf(g.threads)) // where its memory is
	for most := claimNone; most <= claimIdle; most++ {
		if chosen = h.claimedUpTo(claims, most); chosen.Len() >= want.Threads {
			return h.machine.Choose(chosen, want)
		}
	}
	if h.threadPerSlot {
		h.needsRebalance.Store(true)
	}
	for most, n := claimRunning, want.Threads; chosen.Len() < n; most += claimRunning {
		want.Threads = n - chosen.Len()
		chosen = chosen.Union(h.machine.Choose(h.claimedUpTo(claims, most).Without(chosen), want))
	}
	return chosen
}

// NoteControls takes note of controls before they are applied. So a job that starts
// in the place of a suspended one finds its threads, and one that resumes has its own.
func (h *Host) NoteControls(updates []protocol.ControlUpdate) {
	if !h.anySuspended.Load() && !slices.ContainsFunc(updates, func(s protocol.ControlUpdate) bool { return s.Control.Suspend }) || len(updates) == 0 {
		return // a kill need not wait for the lock
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	resumed := false
	for _, update := range updates {
		switch g := h.cpuAssignments[update.ID.Run]; {
		case update.ID.Step == model.HookStep:
		case update.Control.Suspend && (g != nil || !update.Control.Kill):
			h.suspended[update.ID] = true
		case h.suspended[update.ID]:
			if delete(h.suspended, update.ID); g != nil {
				h.markRunning(g)
				resumed = true
			}
		}
	}
	if h.anySuspended.Store(len(h.suspended) > 0); resumed {
		h.refreshMachine()
		h.rebalance()
	}
}

// releaseIdleCPUs frees the threads of a run that has neither a task nor a holding.
func (h *Host) releaseIdleCPUs(id model.RunID) {
	if _, held := h.holdings[id]; !held && h.cpuAssignments[id] != nil && h.cpuAssignments[id].run == nil {
		delete(h.cpuAssignments, id)
	}
}

// rebalance moves the running runs whose threads are not as they should be. One for
// which there is no room, as after a restart with fewer slots, waits for others to end.
func (h *Host) rebalance() {
	h.needsRebalance.Store(true) // first, for a launch that ends meanwhile
	waiting := false
	move := func(g *cpuAssignment, to topology.Set) {
		if slices.ContainsFunc(g.run.tasks, func(t *Task) bool { return t.first.Load() == nil }) {
			waiting = true // its launch has been told where to go
		} else {
			h.move(g, to, h.shouldConfine(g))
		}
	}
	var kept topology.Set
	var displaced []*cpuAssignment
	for _, g := range slices.SortedFunc(maps.Values(h.cpuAssignments), func(a, b *cpuAssignment) int { return a.since - b.since }) {
		switch confine := h.shouldConfine(g); {
		case g.run == nil, h.isSuspended(g), !confine && g.threads.Empty():
		case g.confined && !confine:
			move(g, topology.Set{})
		case !g.threads.Within(h.machine.Threads):
			displaced = append(displaced, g)
		case g.confined != confine, h.threadPerSlot && !g.threads.Intersect(kept).Empty():
			displaced = append(displaced, g)
		default:
			kept = kept.Union(g.threads)
		}
	}
	room := h.machine.Threads.Without(kept).Len()
	for _, g := range displaced {
		needs := min(g.want.Threads, h.machine.Threads.Len())
		if needs > room {
			if waiting = true; g.threads.Within(h.machine.Threads) {
				continue
			}
		}
		room -= needs
		to := h.choose(g, h.otherClaims(g))
		waiting = waiting || !to.Intersect(kept).Empty()
		move(g, to)
		kept = kept.Union(g.threads)
	}
	h.needsRebalance.Store(waiting)
}

// refreshMachine notices CPUs that have gone offline or come back, and a change to the supervisor's own cpuset.
func (h *Host) refreshMachine() {
	if now := ownAffinity(); now != h.affinity && !now.Empty() {
		h.machine, h.affinity = topology.Read("/"), now
		h.limitToMachine()
		h.rebalance()
	}
}
