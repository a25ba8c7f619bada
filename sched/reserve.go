package sched

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// blocked is a job whose turn came when there was no room for it.
type blocked struct {
	request *model.Request
	ref     model.Ref
	tried   bool
	outlook *outlook // its reservation, once tried; nil if no job's end would let it start
}

// attempt finds room for a job now, behind the reservations that have been made.
// If only one of those is in its way, it also returns the job that has it.
func (p *pass) attempt(request *model.Request) (placement, *blocked) {
	found := p.fit(request, p.site(p.ledger))
	if !found.ok() || p.blocked == nil {
		return found, nil
	}
	return p.backfill(request, found)
}

// backfill places a job that fits now so that it delays no job that has a
// reservation. If it cannot, it also returns the first that is in its way.
func (p *pass) backfill(request *model.Request, found placement) (placement, *blocked) {
	sites := []site{p.site(p.ledger)}
	for _, ahead := range p.promisedBefore(request, found.Allocation) {
		if p.view.Policy.Scheduler.Policy == model.PolicyFCFS {
			return placement{obstacle: state.Obstacle{Cause: state.HostFull}}, ahead
		}
		if ahead.outlook.reachedBy(request.EndFrom(p.view.Now)) {
			sites = append(sites, p.site(ahead.outlook.ledger))
			found = p.fit(request, sites...)
			for _, future := range p.outlooks {
				if found.rationed() && slices.Contains(sites, p.site(future.ledger)) && p.catchUp(future, inItsLimits) {
					found = p.fit(request, sites...)
				}
			}
			if !found.ok() {
				return found, ahead
			}
		}
	}
	return found, nil
}

// promisedBefore returns the blocked jobs that a job holding so much must not
// delay. A reservation is worked out only when some job could be in its way.
func (p *pass) promisedBefore(request *model.Request, held model.Allocation) []*blocked {
	if p.blocked == nil {
		return nil
	}
	var promised []*blocked
	consider := func(key bottleneck) {
		if first := p.firstAt(key); first != nil && !slices.Contains(promised, first) {
			promised = append(promised, first)
		}
	}
	consider(preemption)
	consider(anything)
	for _, kind := range p.kinds {
		consider(kind)
	}
	for _, amount := range held.Pooled {
		consider(bottleneck{cause: state.PoolFull, name: amount.Name})
	}
	for instance := range p.ledger.Counted(request, held) {
		consider(limitOf(instance))
	}
	return promised
}

// stalled reports whether some blocked job can be given a reservation, without working it out if it can help it.
func (p *pass) stalled() bool {
	waiters := p.blocked[anything]
	if len(waiters) > 0 && len(p.view.Policy.Reservations) == 0 && p.possible(waiters[len(waiters)-1].request) {
		return true
	}
	return p.firstAt(anything) != nil
}

// firstAt returns the first job at a bottleneck that can be given a reservation, or nil.
func (p *pass) firstAt(key bottleneck) *blocked {
	for waiters := p.blocked[key]; len(waiters) > 0; waiters = p.blocked[key] {
		first := waiters[0]
		if !first.tried {
			if first.tried, first.outlook = true, p.reserve(first.request); first.outlook != nil {
				p.outlooks = append(p.outlooks, first.outlook)
			}
		}
		if first.outlook != nil {
			return first
		}
		p.blocked[key] = waiters[1:]
	}
	return nil
}
