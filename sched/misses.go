package sched

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// miss is a search that found too little room, whoever might have asked.
// Until something is freed, no larger request of its kind need search again.
type miss struct {
	kind  *model.Request
	size  state.Size // its Limit is the least that runs into the same reservations, or 0 if none was in the way
	sites []site
}

const (
	longSearch = 8 // hosts
	maxMisses  = 64
	maxHints   = 8
)

// fit is the function of that name, for ledgers that only fill as the pass goes on.
func (p *pass) fit(request *model.Request, sites ...site) placement {
	if p.missed(request, sites) {
		for _, site := range sites {
			claim := site.ledger.Claim(request, site.at)
			if obstacle := claim.Admit(); obstacle.Cause != state.Clear {
				return placement{obstacle: obstacle}
			}
		}
		return placement{obstacle: state.Obstacle{Cause: state.HostFull}}
	}
	found := fit(request, sites...)
	if long := found.looked >= longSearch; (long || p.refusals > thorough) && p.noteMiss(request, sites, found) && long {
		// If the least of its kind fails too, that spares a search for each smaller size.
		least := *request
		least.Tasks, least.PerTask, least.PerHost = max(least.Hosts, 1)*least.Group(), model.Amounts{{Name: model.Mem}, {Name: model.Slots, N: 1}}, least.Named()
		if !p.missed(&least, sites) {
			p.noteMiss(&least, sites, fit(&least, sites...))
		}
	}
	return found
}

func (p *pass) noteMiss(request *model.Request, sites []site, found placement) bool {
	if found.obstacle.Cause != state.HostFull || found.met(state.OtherUser) || found.met(state.FailsUser) {
		return false
	}
	next := miss{request, state.SizeOf(request), slices.Clone(sites)}
	next.size.OpenMem = false // no limit was in the way
	if next.size.Limit = 0; found.met(state.Reserved) {
		for _, r := range p.view.Policy.Reservations {
			if r.Start < request.EndFrom(p.view.Now) {
				next.size.Limit = max(next.size.Limit, r.Start.Sub(p.view.Now)+1, 1)
			}
		}
	}
	if len(p.misses) == maxMisses {
		p.misses = p.misses[1:]
	}
	p.misses = append(p.misses, next)
	return true
}

func (p *pass) missed(request *model.Request, sites []site) bool {
	if len(p.misses) == 0 {
		return false
	}
	size := state.SizeOf(request)
	if slices.ContainsFunc(p.view.Policy.Reservations, func(r model.Reservation) bool { return slices.Contains(r.Users, request.User) }) {
		size.Limit = 0
	}
	for _, m := range slices.Backward(p.misses) {
		if m.size.Min(size) == m.size && len(m.sites) <= len(sites) && slices.Equal(m.sites, sites[:len(m.sites)]) && m.kind.CompareKind(request) == 0 {
			return true
		}
	}
	return false
}

// hit is a size that could start, for some user, with so many parts in the plan.
type hit struct {
	kind  *model.Request
	size  state.Size
	parts int
}

// mayStart reports whether a request can start now, or might by preemption.
func (p *pass) mayStart(request *model.Request, size state.Size) bool {
	if found, _ := p.attempt(request); !found.ok() {
		return p.mayPreempt(request)
	}
	p.hits = slices.DeleteFunc(p.hits, func(h hit) bool { return h.parts != p.parts })
	p.hits = slices.Insert(p.hits[:min(len(p.hits), maxMisses-1)], 0, hit{request, size, p.parts})
	return true
}

// likely guesses at mayStart, from what it has said of other users' requests.
func (p *pass) likely(request *model.Request, size state.Size) bool {
	if !slices.ContainsFunc(p.hits, func(h hit) bool {
		return h.parts == p.parts && size.Min(h.size) == size && h.kind.CompareKind(request) == 0
	}) {
		return false
	}
	claim := p.ledger.Claim(request, p.view.Now)
	return claim.Admit().Cause == state.Clear
}

// possible reports whether a request could start if no job ran. It counts on hosts that are only reconciling.
func (p *pass) possible(request *model.Request) bool {
	if p.idle == nil {
		p.idle = p.view.Vacant().Reconciled()
	}
	return p.fitsIn(p.site(p.idle), request)
}

// fitsIn first tries the hosts that have lately done, since those that suit may be few among many.
func (p *pass) fitsIn(at site, request *model.Request) bool {
	if len(p.hints) > 0 && request.Hosts <= 1 {
		claim := at.ledger.Claim(request, at.at)
		if claim.Admit().Cause == state.Clear &&
			slices.ContainsFunc(p.hints, func(name string) bool { return claim.Check(at.ledger.Host(name), request.Tasks).Cause == state.Clear }) {
			return true
		}
	}
	found := p.fit(request, at)
	if found.ok() && len(found.Shares) == 1 {
		p.hints = slices.Insert(p.hints[:min(len(p.hints), maxHints-1)], 0, found.Shares[0].Host)
	}
	return found.ok()
}
