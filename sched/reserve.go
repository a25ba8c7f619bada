package sched

import (
	"cmp"
	"iter"
	"maps"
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

// outlook is the ledger as it will be at a later time, with the job that has
// been promised a start then. Whatever lasts that long must fit there too.
type outlook struct {
	ledger   *state.Ledger
	at       model.Time // Never if it depends on jobs with no time limit
	released map[model.Ref]bool
	promised model.Allocation
}

// reachedBy reports whether something held until the given time could be in
// the way. When the time is unknown anything could, so nothing can starve the job.
func (o *outlook) reachedBy(until model.Time) bool { return until > o.at || o.at == model.Never }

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
			if found = fit(request, sites...); !found.ok() {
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
	keys := append([]bottleneck{preemption, anything}, p.kinds...)
	for _, amount := range held.Pooled {
		keys = append(keys, bottleneck{cause: state.PoolFull, name: amount.Name})
	}
	for instance := range p.ledger.Counted(request, held) {
		keys = append(keys, limitOf(instance))
	}
	var promised []*blocked
	for _, key := range keys {
		if first := p.firstAt(key); first != nil && !slices.Contains(promised, first) {
			promised = append(promised, first)
		}
	}
	return promised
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

// reserve ends running jobs, in the order of their limits, until a request fits.
// It counts on hosts that are only reconciling, or every failover would void it.
func (p *pass) reserve(request *model.Request) *outlook {
	if idle := fit(request, p.site(p.view.Vacant().Reconciled())); !idle.ok() {
		return nil
	}
	future := &outlook{ledger: p.ledger.Branch().Reconciled(), at: p.view.Now, released: map[model.Ref]bool{}}
	var freed []string // hosts that have become of use; taking these first leaves idle ones to others
	var short int64
	settle := func() bool {
		// It keeps off hosts that are reserved for others now, or will be by then.
		sites := []site{p.site(future.ledger)}
		if future.at != model.Never && len(p.view.Policy.Reservations) > 0 {
			sites = append(sites, site{future.ledger, future.at})
		}
		found := fitPreferring(freed, request, sites...)
		if found.ok() {
			future.promised = found.Allocation
			future.ledger.Charge(request, found.Allocation, +1)
		}
		short = found.short
		return found.ok()
	}
	for h := range p.holdingsByEnd() {
		// Jobs that are due at the same time all count as ended by then.
		if short <= 0 && (h.until > future.at || h.until == model.Never) && settle() {
			return future
		}
		future.at, future.released[h.ref] = max(future.at, h.until), true
		future.ledger.Charge(h.request, h.held, -1)
		for i := range h.held.Shares {
			name := h.held.Shares[i].Host
			if room := roomOn(p.site(future.ledger), request, name); room > 0 {
				freed, short = append(freed, name), short-room
			}
		}
	}
	if settle() {
		return future
	}
	return nil
}

// holdingsByEnd yields all that is held, with the plan so far, the soonest to end first.
func (p *pass) holdingsByEnd() iter.Seq[holding] {
	return func(yield func(holding) bool) {
		altered := slices.SortedFunc(maps.Values(p.altered), func(a, b holding) int {
			return cmp.Or(cmp.Compare(a.until, b.until), a.ref.Compare(b.ref))
		})
		for run := range p.view.LiveRuns() {
			if _, replaced := p.altered[run.ID.Ref]; replaced {
				continue
			}
			next := holdingOf(run)
			for ; len(altered) > 0 && altered[0].until < next.until; altered = altered[1:] {
				if !yield(altered[0]) {
					return
				}
			}
			if !yield(next) {
				return
			}
		}
		for _, h := range altered {
			if !yield(h) {
				return
			}
		}
	}
}
