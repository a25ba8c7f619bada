package sched

import (
	"math"

	"xce/fsm/model"
	"xce/fsm/state"
)

// forecast is the search for an outlook.
type forecast struct {
	*outlook
	pass  *pass
	claim state.Claim
	gaps  map[string]*gap
	freed []string // hosts that have become of use; taking these first leaves idle ones to others
	short int64    // until freed hosts have room for so many tasks, a search is in vain
}

// gap is how much more of one resource must be freed before a host could be of use.
type gap struct {
	resource string
	size     int64
	behind   bool // some that have ended on it are still in the ledger
}

// reserve ends running jobs, in the order of their limits, until a request fits.
// It counts on hosts that are only reconciling, or every failover would void it.
func (p *pass) reserve(request *model.Request) *outlook {
	if !p.possible(request) {
		return nil
	}
	f := forecast{pass: p, gaps: map[string]*gap{}}
	f.outlook = &outlook{ledger: p.ledger.Branch().Reconciled(), at: p.view.Now, released: map[model.Ref]bool{}, request: request}
	f.claim = f.ledger.Claim(request, p.view.Now)
	// Jobs that are due at the same time all count as ended by then. For one host, the first that is freed will do.
	hasty := request.Hosts == 1 || request.Tasks == 1
	for h := range p.holdingsByEnd(f.needless) {
		if f.short <= 0 && (h.until > f.at || h.until == model.Never || hasty && len(f.freed) > 0) && f.settle() {
			return f.outlook
		}
		f.end(h)
	}
	if f.settle() {
		return f.outlook
	}
	if f.freed = nil; f.settle() { // on fewer hosts, it may count for less in a limit
		return f.outlook
	}
	return nil
}

func (f *forecast) end(h holding) {
	if f.at = max(f.at, h.until); h.until == model.Never && h.run != nil {
		f.last = h.run
	}
	if !f.released[h.ref] { // or it went with another that ends at the same time
		if h.run != nil && f.putOff(state.EndingOf(h.run)) {
			return
		}
		f.release(h)
	}
	for i := range h.held.Shares {
		name := h.held.Shares[i].Host
		if g := f.gaps[name]; g != nil && g.behind {
			f.clearHost(name)
		}
		if f.measure(name).size == 0 {
			if room := roomOn(f.pass.site(f.ledger), f.request, name); room > 0 {
				f.freed, f.short = append(f.freed, name), f.short-room
			} else {
				f.short = 0 // a limit is in the way, which a job elsewhere may lift
			}
		}
	}
}

// needless reports whether the search can pass over a run without fetching it.
func (f *forecast) needless(ref model.Ref, ending state.Ending) bool {
	return f.short > 0 && !f.released[ref] && f.putOff(ending)
}

// putOff reports whether a run can stay in the ledger, since its host is of no use yet even without it.
func (f *forecast) putOff(ending state.Ending) bool {
	if ending.Host == "" || f.exact != onItsHosts && f.ledger.Compete(f.request, ending.Run.Request) {
		return false
	}
	g := f.gaps[ending.Host]
	if g == nil {
		g = f.measure(ending.Host)
	}
	var freed int64
	switch g.resource {
	case "":
	case model.Slots:
		freed = ending.Slots
	case model.Mem:
		freed = ending.Mem
	default:
		freed = ending.Run.Held().Shares[0].Amounts.Get(g.resource)
	}
	if freed >= g.size {
		return false
	}
	g.size, g.behind = g.size-freed, true
	return true
}

func (f *forecast) measure(name string) *gap {
	g := f.gaps[name]
	if g == nil {
		g = &gap{}
		f.gaps[name] = g
	}
	switch obstacle := f.claim.Check(f.ledger.Host(name), leastTasks(f.request)); obstacle.Cause {
	case state.Clear, state.OverLimit:
		*g = gap{}
	case state.HostFull:
		*g = gap{resource: obstacle.Name, size: obstacle.Used + obstacle.Need - obstacle.Capacity}
	default:
		*g = gap{size: math.MaxInt64}
	}
	return g
}

// clearHost releases the runs that have ended on a host.
func (f *forecast) clearHost(name string) {
	for run := range f.pass.view.RunsOn(name) {
		if f.outlives(run) && !f.released[run.ID.Ref] && !f.pass.taken(run) {
			f.release(holdingOf(run))
		}
	}
}

// settle tries to place the request, and keeps its place if it can.
func (f *forecast) settle() bool {
	p := f.pass
	// It keeps off hosts that are reserved for others now, or will be by then.
	sites := []site{p.site(f.ledger)}
	if f.at != model.Never && len(p.view.Policy.Reservations) > 0 {
		sites = append(sites, site{f.ledger, f.at})
	}
	found := fitPreferring(f.freed, f.request, sites...)
	if found.rationed() && p.catchUp(f.outlook, inItsLimits) {
		found = fitPreferring(f.freed, f.request, sites...)
	}
	if found.rationed() && len(f.freed) > 0 && f.request.Hosts != 1 && f.request.Varies() && p.view.Format() >= model.Format2 {
		found = fit(f.request, sites...) // on other hosts, it may count for less in a limit
	}
	if f.short = found.short; !found.ok() {
		return false
	}
	for _, share := range found.Shares {
		f.clearHost(share.Host)
	}
	for _, h := range p.altered {
		if h.until <= f.at && h.until != model.Never && !f.released[h.ref] {
			f.release(*h)
		}
	}
	if p.view.Format() >= model.Format2 {
		f.exact = onItsHosts // others that end at the same time may still be in its ledger
	}
	f.promised = found.Allocation
	f.ledger.Charge(f.request, found.Allocation, +1)
	return true
}
