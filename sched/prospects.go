package sched

import (
	"math"
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// prospects is what tells a pass that nothing more can start, so that it may stop.
type prospects struct {
	leastSlots, leastMem int64         // on one host, no waiting job can do with less
	leastLimit           time.Duration // nor has any a shorter time limit
	leastUrgent          int64         // the lowest priority of a queue that preempts and has jobs waiting
	roomy                string        // the host that last had room to spare
}

// openLanes returns the lanes of the queues that are open, and notes the least
// that they need. On a full cluster in which nothing preempts, it does not look.
func (p *pass) openLanes() (lanes []*state.Lane) {
	p.leastSlots, p.leastMem, p.leastLimit, p.leastUrgent = math.MaxInt64, math.MaxInt64, state.NoLimit, math.MaxInt64
	for i := range p.view.Policy.Queues {
		if queue := &p.view.Policy.Queues[i]; len(queue.Preempts) > 0 && p.view.QueueLoad(queue.Name).Waiting > 0 {
			p.leastUrgent = min(p.leastUrgent, int64(queue.Priority))
		}
	}
	if p.verdicts == nil && p.leastUrgent == math.MaxInt64 && !p.ledger.HasRoom(1, 0) {
		return nil
	}
	for lane := range p.view.Lanes() {
		if p.view.QueueOpen(lane.Request.Queue) {
			slots, mem := leastOf(lane)
			p.leastSlots, p.leastMem, p.leastLimit = min(p.leastSlots, slots), min(p.leastMem, mem), min(p.leastLimit, lane.Least.Limit)
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

// leastOf returns the slots and memory without which a host is of no use to a lane.
func leastOf(lane *state.Lane) (slots, mem int64) {
	return needs(lane.Least, leastTasks(&model.Request{Hosts: lane.Request.Hosts, Tasks: lane.Least.Tasks, GPUs: lane.Request.GPUs}))
}

// worthGoingOn reports whether a job could still start from a queue of at most the given priority.
func (p *pass) worthGoingOn(queuePriority int32) bool {
	switch {
	case p.parts >= maxParts:
		return false
	case p.verdicts != nil:
		return true
	case p.view.Policy.Scheduler.Policy == model.PolicyFCFS && p.stalled():
		return false
	default:
		return int64(queuePriority) >= p.leastUrgent || p.roomLeft()
	}
}

// roomLeft reports whether some host has room for the least that any job needs,
// and need not keep it for the first job that is blocked.
func (p *pass) roomLeft() bool {
	if host := p.ledger.Host(p.roomy); host != nil && p.spares(host) {
		return true
	}
	for host := range p.ledger.OpenHosts(p.leastSlots, p.leastMem) {
		if p.spares(host) {
			p.roomy = host.Name
			return true
		}
	}
	return false
}

func (p *pass) spares(host *state.Host) bool {
	has := func(host *state.Host) bool {
		return host.Free(model.Slots) >= p.leastSlots && max(host.Free(model.Mem), 0) >= p.leastMem
	}
	waiters := p.blocked[anything]
	if len(waiters) == 0 || waiters[0].outlook == nil {
		return has(host)
	}
	future := waiters[0].outlook
	return has(host) && (future.at != model.Never && p.leastLimit <= future.at.Sub(p.view.Now) || has(future.ledger.Host(host.Name)))
}

// anyFits reports whether the least of some lane has room now, or may make it.
// When all wait for licences, limits or devices, that spares ordering them.
func (p *pass) anyFits() bool {
	return p.leastUrgent != math.MaxInt64 || slices.ContainsFunc(p.lanes, func(tree *state.Lane) bool {
		if !p.ledger.HasRoom(leastOf(tree)) {
			return false
		}
		l := lane{tree: tree}
		found := p.fit(l.sized(tree.Least), p.site(p.ledger))
		return found.ok()
	})
}
