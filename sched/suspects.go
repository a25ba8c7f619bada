package sched

import (
	"cmp"
	"iter"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// suspects is the runs that a request could preempt. It serves one urgent
// element after another, so that each pays only for the hosts that have changed.
type suspects struct {
	runs  []*model.Run // those that free most first
	hosts []*clearing
}

// clearing is one host's suspects, of which the first few make room there.
type clearing struct {
	name   string
	absent bool
	ranks  []int       // in suspects.runs
	few    int         // 0 if not even all of them do
	seen   *state.Host // what that was worked out from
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
		run           *model.Run
		relief, width int64
		started       model.Time
		ref           model.Ref
		host          *clearing // nil if it has several
	}
	all, byName := &suspects{}, map[string]*clearing{}
	clearingOf := func(name string) *clearing {
		host := byName[name]
		if host == nil {
			host = &clearing{name: name, absent: p.view.Host(name).Absent}
			all.hosts, byName[name] = append(all.hosts, host), host
		}
		return host
	}
	prey, needs := p.preyOf(request).runs, request.PerHost.Plus(request.PerTask, int64(request.Tasks))
	if request.GPUs != (model.GPUShape{}) {
		needs = needs.With(model.GPU, request.GPUsInAll())
	}
	runs := make([]scored, 0, len(prey))
	for _, run := range prey {
		next := scored{run, relief(needs, run), run.Request.Width(), run.Started, run.ID.Ref, nil}
		if shares := run.Held().Shares; len(shares) == 1 {
			next.host = clearingOf(shares[0].Host)
		}
		if next.host != nil && !next.host.absent || next.host == nil && p.inContact(run) {
			runs = append(runs, next)
		}
	}
	slices.SortFunc(runs, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.relief, a.relief), cmp.Compare(a.width, b.width), cmp.Compare(b.started, a.started), b.ref.Compare(a.ref))
	})
	for rank, next := range runs {
		if all.runs = append(all.runs, next.run); next.host != nil {
			next.host.ranks = append(next.host.ranks, rank)
			continue
		}
		for _, share := range next.run.Held().Shares {
			host := clearingOf(share.Host)
			host.ranks = append(host.ranks, rank)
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
