package sched

import (
	"cmp"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// yieldWay frees on a ledger what preempting a run would or, with a sign of -1,
// takes it back. A requeued run frees all that it holds, a suspended one only its slots.
func yieldWay(ledger *state.Ledger, victim *model.Run, sign int64) {
	ledger.Charge(victim.Request, victim.Held(), -sign)
	if !victim.Request.Rerunnable {
		ledger.Charge(victim.Request, victim.Held().Without(model.Slots), sign)
	}
}

// chooseVictims returns as few runs as it can find whose preemption lets a
// request fit in all the futures, and where it then does.
func (p *pass) chooseVictims(request *model.Request, queues []string, futures []*outlook) ([]*model.Run, placement) {
	sites := make([]site, len(futures))
	for i, future := range futures {
		sites[i] = p.site(future.ledger.Branch())
	}
	move := func(victim *model.Run, sign int64) placement {
		for i, future := range futures {
			if !future.released[victim.ID.Ref] {
				yieldWay(sites[i].ledger, victim, sign)
			}
		}
		return fit(request, sites...)
	}
	found := fit(request, sites...)
	if found.ok() {
		return nil, found
	}
	var victims []*model.Run
	for _, victim := range p.lineUp(request, queues) {
		if victims, found = append(victims, victim), move(victim, +1); found.ok() {
			break
		}
	}
	// The last made the difference, but may have made earlier ones needless.
	for i := len(victims) - 2; i >= 0 && found.ok(); i-- {
		if spared := move(victims[i], -1); spared.ok() {
			victims, found = slices.Delete(victims, i, i+1), spared
		} else {
			move(victims[i], +1)
		}
	}
	return victims, found
}

// lineUp orders the possible victims: first those of the hosts that take the
// fewest to clear, then the rest, which may still free a licence or a limit.
func (p *pass) lineUp(request *model.Request, queues []string) []*model.Run {
	var all []*model.Run
	for run := range p.view.LiveRuns() {
		_, taken := p.altered[run.ID.Ref]
		if !taken && run.Fate == model.Undecided && !run.Preempted && slices.Contains(queues, run.Request.Queue) && p.inContact(run) {
			all = append(all, run)
		}
	}
	slices.SortFunc(all, func(a, b *model.Run) int {
		return cmp.Or(cmp.Compare(relief(request, b), relief(request, a)), cmp.Compare(a.Request.Width(), b.Request.Width()),
			cmp.Compare(b.Started, a.Started), b.ID.Ref.Compare(a.ID.Ref))
	})
	var names []string
	onHost := map[string][]*model.Run{}
	for _, run := range all {
		for _, name := range run.Allocation.Hosts() {
			if onHost[name] == nil {
				names = append(names, name)
			}
			onHost[name] = append(onHost[name], run)
		}
	}
	var clearings [][]*model.Run
	for _, name := range names {
		if clearing := p.clearing(request, name, onHost[name]); clearing != nil {
			clearings = append(clearings, clearing)
		}
	}
	slices.SortStableFunc(clearings, func(a, b []*model.Run) int { return cmp.Compare(len(a), len(b)) })
	listed := map[*model.Run]bool{}
	return slices.DeleteFunc(slices.Concat(append(clearings, all)...), func(run *model.Run) bool {
		again := listed[run]
		listed[run] = true
		return again
	})
}

// clearing returns the first few of a host's runs that make room there, or nil.
func (p *pass) clearing(request *model.Request, host string, runs []*model.Run) []*model.Run {
	ledger := p.soon.ledger.Branch()
	claim := ledger.Claim(request, p.view.Now)
	for i, run := range runs {
		if yieldWay(ledger, run, +1); claim.Check(ledger.Host(host), leastTasks(request)).Cause == state.Clear {
			return runs[:i+1]
		}
	}
	return nil
}

// relief scores how much of what a request needs a victim would free.
func relief(request *model.Request, victim *model.Run) int64 {
	freed := victim.Allocation.Total()
	var score int64
	for _, need := range request.PerHost.Plus(request.PerTask, int64(request.Tasks)) {
		if victim.Request.Rerunnable || need.Name == model.Slots {
			score += state.MulDiv(min(freed.Get(need.Name), need.N), 1<<20, need.N)
		}
	}
	return score
}
