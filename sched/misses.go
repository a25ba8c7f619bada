package sched

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// miss is a long search that found too little room, whoever might have asked.
// Until something is freed, no larger request of its kind need search again.
type miss struct {
	kind  *model.Request
	size  state.Size // its Limit is 0 unless reservations were in the way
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
	if !found.ok() && found.looked >= longSearch && !found.met(state.OverLimit) && !found.met(state.OtherUser) {
		next := miss{request, state.SizeOf(request), slices.Clone(sites)}
		if !found.met(state.Reserved) {
			next.size.Limit = 0
		}
		if len(p.misses) == maxMisses {
			p.misses = p.misses[1:]
		}
		p.misses = append(p.misses, next)
	}
	return found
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
