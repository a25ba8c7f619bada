package sched

import (
	"cmp"
	"iter"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// victimCandidates is the runs that a request could preempt. It is reused for each
// element of a class, so that only the hosts that have changed are evaluated again.
type victimCandidates struct {
	runs  []*model.Run // sorted so that those that free the most come first
	hosts []*hostVictims
}

// hostVictims is the candidates on one host. Preempting candidates[:needed] makes room there.
type hostVictims struct {
	name       string
	absent     bool
	candidates []int       // indexes into victimCandidates.runs
	needed     int         // how many must be preempted; 0 if even all are not enough
	seen       *state.Host // the host as it was when needed was computed
}

// candidateOrder yields the possible victims. With byHost, it begins with those on the hosts
// that need the fewest preempted; the rest may still free a licence or a limit.
func (p *pass) candidateOrder(request *model.Request, byHost bool) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		if p.victimCandidates[request] == nil {
			p.victimCandidates[request] = p.findCandidates(request)
		}
		all, listed := p.victimCandidates[request], map[int]bool{}
		emit := func(index int) bool {
			skip := listed[index] || p.inPlan(all.runs[index])
			listed[index] = true
			return skip || yield(all.runs[index])
		}
		if byHost {
			p.rankHosts(request, all)
			for _, host := range all.hosts {
				for _, index := range host.candidates[:host.needed] {
					if !emit(index) {
						return
					}
				}
			}
		}
		for index := range all.runs {
			if !emit(index) {
				return
			}
		}
	}
}

func (p *pass) inPlan(run *model.Run) bool {
	_, planned := p.planned[run.ID.Ref]
	return planned
}

func (p *pass) findCandidates(request *model.Request) *victimCandidates {
	type scored struct {
		run         *model.Run
		gain, width int64
		started     model.Time
		ref         model.Ref
		host        *hostVictims // nil if the run is on several hosts
	}
	all, byName := &victimCandidates{}, map[string]*hostVictims{}
	victimsOn := func(name string) *hostVictims {
		host := byName[name]
		if host == nil {
			host = &hostVictims{name: name, absent: p.view.Host(name).Absent}
			all.hosts, byName[name] = append(all.hosts, host), host
		}
		return host
	}
	preemptible, needs := p.preemptibleBy(request).runs, request.PerHost.Plus(request.PerTask, int64(request.Tasks))
	if request.GPUs != (model.GPUShape{}) {
		needs = needs.With(model.GPU, request.GPUsInAll())
	}
	runs := make([]scored, 0, len(preemptible))
	for _, run := range preemptible {
		next := scored{run, gain(needs, run), run.Request.TotalSlots(), run.Started, run.ID.Ref, nil}
		if shares := run.Held().Shares; len(shares) == 1 {
			next.host = victimsOn(shares[0].Host)
		}
		if next.host != nil && !next.host.absent || next.host == nil && p.hostsReachable(run) {
			runs = append(runs, next)
		}
	}
	slices.SortFunc(runs, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.gain, a.gain), cmp.Compare(a.width, b.width), cmp.Compare(b.started, a.started), b.ref.Compare(a.ref))
	})
	for index, next := range runs {
		if all.runs = append(all.runs, next.run); next.host != nil {
			next.host.candidates = append(next.host.candidates, index)
			continue
		}
		for _, share := range next.run.Held().Shares {
			host := victimsOn(share.Host)
			host.candidates = append(host.candidates, index)
		}
	}
	return all
}

// rankHosts brings each host's victims up to date, and puts the hosts that need the fewest first.
func (p *pass) rankHosts(request *model.Request, all *victimCandidates) {
	for _, host := range all.hosts {
		// A ledger replaces a host whenever its usage changes.
		if now := p.afterKills.ledger.Host(host.name); now != host.seen {
			host.candidates = slices.DeleteFunc(host.candidates, func(index int) bool { return p.inPlan(all.runs[index]) })
			ledger := p.afterKills.ledger.Branch()
			host.seen, host.needed = now, 1+slices.IndexFunc(host.candidates, func(index int) bool {
				releaseVictim(ledger, all.runs[index], +1)
				return roomOn(p.scenarioNow(ledger), request, host.name) > 0
			})
		}
	}
	all.hosts = slices.DeleteFunc(all.hosts, func(host *hostVictims) bool { return len(host.candidates) == 0 })
	slices.SortStableFunc(all.hosts, func(a, b *hostVictims) int {
		return cmp.Or(cmp.Compare(a.needed, b.needed), cmp.Compare(a.candidates[0], b.candidates[0]))
	})
}

// gain scores how much of what a request needs a victim would free.
func gain(needs model.Amounts, victim *model.Run) int64 {
	freed := victim.Allocation.Total()
	var score int64
	for _, need := range needs {
		if victim.Request.Rerunnable || need.Name == model.Slots {
			score += state.MulDiv(min(freed.Get(need.Name), need.N), 1<<20, need.N)
		}
	}
	return score
}

// preemptible is the runs that one queue's jobs may preempt.
type preemptible struct {
	runs         []*model.Run
	failedScans  int           // how often mayBeAdmitted went through the runs without success
	searchFailed bool          // a search for victims has failed, or several scans have
	withoutRuns  *state.Ledger // the ledger with all the runs preempted; made only once searchFailed
}

func (p *pass) preemptibleBy(request *model.Request) *preemptible {
	if known := p.preemptible[request.Queue]; known != nil {
		return known
	}
	found, queues := &preemptible{}, p.view.Policy.Queue(request.Queue).Preempts
	for run := range p.view.LiveRuns() {
		if run.Disposition == model.Undecided && !run.Preempted && slices.Contains(queues, run.Request.Queue) {
			found.runs = append(found.runs, run)
		}
	}
	p.preemptible[request.Queue] = found
	return found
}

// mayPreempt makes cheap checks that can rule preemption out, since a search for victims is expensive.
func (p *pass) mayPreempt(request *model.Request) bool {
	if len(p.view.Policy.Queue(request.Queue).Preempts) == 0 || request.NoPreempt || !p.fitsIdleCluster(request) {
		return false
	}
	if p.preemptible == nil { // most passes never get this far
		p.preemptible, p.victimCandidates = map[string]*preemptible{}, map[*model.Request]*victimCandidates{}
	}
	afterKills := p.planAfterKills().ledger
	preemptible := p.preemptible[request.Queue]
	if preemptible == nil || !preemptible.searchFailed {
		return p.mayBeAdmitted(request, afterKills)
	}
	if preemptible.withoutRuns == nil {
		preemptible.withoutRuns = afterKills.Branch()
		for _, run := range preemptible.runs {
			if !p.inPlan(run) {
				releaseVictim(preemptible.withoutRuns, run, +1)
			}
		}
	}
	return p.fitsIn(p.scenarioNow(preemptible.withoutRuns), request)
}

// mayBeAdmitted reports whether a request would be within its limits and licences (see Claim.Admit) if enough runs were preempted.
func (p *pass) mayBeAdmitted(request *model.Request, afterKills *state.Ledger) bool {
	claim := afterKills.Claim(request, p.view.Now)
	if claim.Admit().Cause == state.NoObstacle {
		return true
	}
	ledger := afterKills.Branch()
	claim = ledger.Claim(request, p.view.Now)
	for _, run := range p.preemptibleBy(request).runs {
		if ledger.ShareLimitOrLicence(request, run.Request) && !p.inPlan(run) {
			if releaseVictim(ledger, run, +1); claim.Admit().Cause == state.NoObstacle {
				return true
			}
		}
	}
	// Eight scans cost about as much as building withoutRuns once.
	preemptible := p.preemptibleBy(request)
	preemptible.failedScans++
	preemptible.searchFailed = preemptible.failedScans >= 8
	return false
}
