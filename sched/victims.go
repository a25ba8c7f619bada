package sched

import (
	"cmp"
	"iter"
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
func (p *pass) chooseVictims(request *model.Request, futures []*outlook) ([]*model.Run, placement) {
	victims, found := p.takeInTurn(request, futures, p.lineUp(request, true))
	if len(victims) > 1 && request.Hosts == 0 && request.Tasks > 1 {
		// Tasks that may go anywhere can do better with a few big victims than with one from each host.
		if fewer, there := p.takeInTurn(request, futures, p.lineUp(request, false)); there.ok() && len(fewer) < len(victims) {
			return fewer, there
		}
	}
	return victims, found
}

// takeInTurn takes victims until a request fits, and then spares those that it can.
func (p *pass) takeInTurn(request *model.Request, futures []*outlook, lineUp iter.Seq[*model.Run]) ([]*model.Run, placement) {
	sites := make([]site, len(futures))
	for i, future := range futures {
		sites[i] = p.site(future.ledger.Branch())
	}
	move := func(victim *model.Run, sign int64) {
		for i, future := range futures {
			if !future.released[victim.ID.Ref] {
				yieldWay(sites[i].ledger, victim, sign)
			}
		}
	}
	found := fit(request, sites...)
	if found.ok() {
		return nil, found
	}
	room := tallyRoom(request, sites, found.short)
	var victims []*model.Run
	for victim := range lineUp {
		victims = append(victims, victim)
		if move(victim, +1); room.enough(victim) {
			if found = fit(request, sites...); found.ok() {
				break
			}
		}
	}
	if !found.ok() {
		return nil, found
	}
	// The last made the difference, but may have made earlier ones needless.
	for i := len(victims) - 2; i >= 0; i-- {
		if move(victims[i], -1); room.enough(victims[i]) {
			if spared := fit(request, sites...); spared.ok() {
				victims, found = slices.Delete(victims, i, i+1), spared
				continue
			}
		}
		move(victims[i], +1)
		room.enough(victims[i])
	}
	return victims, found
}

// suspects is the runs that a request could preempt. It serves one urgent
// element after another, so that each pays only for the hosts that have changed.
type suspects struct {
	runs  []*model.Run // those that free most first
	hosts []*clearing
}

// clearing is one host's suspects, of which the first few make room there.
type clearing struct {
	name  string
	ranks []int       // in suspects.runs
	few   int         // 0 if not even all of them do
	seen  *state.Host // what that was worked out from
}

// lineUp yields the possible victims. By host, it begins with those of the hosts
// that take the fewest to clear; the rest may still free a licence or a limit.
func (p *pass) lineUp(request *model.Request, byHost bool) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		if p.suspects[request] == nil {
			p.suspects[request] = p.findSuspects(request)
		}
		all, listed := p.suspects[request], map[int]bool{}
		offer := func(rank int) bool {
			skip := listed[rank] || p.taken(all.runs[rank])
			listed[rank] = true
			return skip || yield(all.runs[rank])
		}
		if byHost {
			p.rankHosts(request, all)
			for _, host := range all.hosts {
				for _, rank := range host.ranks[:host.few] {
					if !offer(rank) {
						return
					}
				}
			}
		}
		for rank := range all.runs {
			if !offer(rank) {
				return
			}
		}
	}
}

func (p *pass) taken(run *model.Run) bool {
	_, altered := p.altered[run.ID.Ref]
	return altered
}

func (p *pass) findSuspects(request *model.Request) *suspects {
	type scored struct {
		*model.Run
		relief, width int64
	}
	var runs []scored
	needs := request.PerHost.Plus(request.PerTask, int64(request.Tasks))
	for _, run := range p.preyOf(request).runs {
		if p.inContact(run) {
			runs = append(runs, scored{run, relief(needs, run), run.Request.Width()})
		}
	}
	slices.SortFunc(runs, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.relief, a.relief), cmp.Compare(a.width, b.width), cmp.Compare(b.Started, a.Started), b.ID.Ref.Compare(a.ID.Ref))
	})
	all, byName := &suspects{}, map[string]*clearing{}
	for rank, run := range runs {
		all.runs = append(all.runs, run.Run)
		for _, name := range run.Allocation.Hosts() {
			if byName[name] == nil {
				byName[name] = &clearing{name: name}
				all.hosts = append(all.hosts, byName[name])
			}
			byName[name].ranks = append(byName[name].ranks, rank)
		}
	}
	return all
}

// rankHosts brings the clearings up to date, and puts the shortest first.
func (p *pass) rankHosts(request *model.Request, all *suspects) {
	for _, host := range all.hosts {
		// A ledger replaces a host whenever its usage changes.
		if now := p.soon.ledger.Host(host.name); now != host.seen {
			host.ranks = slices.DeleteFunc(host.ranks, func(rank int) bool { return p.taken(all.runs[rank]) })
			ledger := p.soon.ledger.Branch()
			host.seen, host.few = now, 1+slices.IndexFunc(host.ranks, func(rank int) bool {
				yieldWay(ledger, all.runs[rank], +1)
				return roomOn(p.site(ledger), request, host.name) > 0
			})
		}
	}
	all.hosts = slices.DeleteFunc(all.hosts, func(host *clearing) bool { return len(host.ranks) == 0 })
	slices.SortStableFunc(all.hosts, func(a, b *clearing) int {
		return cmp.Or(cmp.Compare(a.few, b.few), cmp.Compare(a.ranks[0], b.ranks[0]))
	})
}

// relief scores how much of what a request needs a victim would free.
func relief(needs model.Amounts, victim *model.Run) int64 {
	freed := victim.Allocation.Total()
	var score int64
	for _, need := range needs {
		if victim.Request.Rerunnable || need.Name == model.Slots {
			score += state.MulDiv(min(freed.Get(need.Name), need.N), 1<<20, need.N)
		}
	}
	return score
}
