package sched

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// outlook is the ledger as it will be at a later time, with the job that has
// been promised a start then. Whatever lasts that long must fit there too.
//
// Most jobs that end by then are on other hosts, where whatever fits now fits
// then. Those stay in its ledger until a limit or a licence makes them matter.
type outlook struct {
	ledger   *state.Ledger
	at       model.Time // Never if it depends on jobs with no time limit
	last     *model.Run // at Never, the youngest of those that count as ended
	released map[model.Ref]bool
	request  *model.Request
	promised model.Allocation
	exact    exactness
}

// exactness is how much of what has ended by an outlook's time is out of its ledger.
type exactness uint8

const (
	onItsHosts exactness = iota
	inItsLimits
	everywhere
)

// reachedBy reports whether something held until the given time could be in
// the way. When the time is unknown anything could, so nothing can starve the job.
func (o *outlook) reachedBy(until model.Time) bool { return until > o.at || o.at == model.Never }

// outlives reports whether a run has ended by then.
func (o *outlook) outlives(run *model.Run) bool {
	if until := run.Deadline(); until != model.Never {
		return until <= o.at
	}
	return o.last != nil && cmp.Or(cmp.Compare(run.Started, o.last.Started), run.ID.Ref.Compare(o.last.ID.Ref)) <= 0
}

func (o *outlook) release(h holding) {
	o.released[h.ref] = true
	o.ledger.Charge(h.request, h.held, -1)
}

// catchUp makes an outlook more exact, and reports whether that freed anything.
func (p *pass) catchUp(o *outlook, to exactness) bool {
	if o.exact >= to {
		return false
	}
	before := len(o.released)
	for run := range p.view.LiveRuns() {
		if !o.outlives(run) {
			break
		}
		if (to == everywhere || o.ledger.Compete(o.request, run.Request)) && !o.released[run.ID.Ref] && !p.taken(run) {
			o.release(holdingOf(run))
		}
	}
	o.exact, p.misses = to, nil
	return len(o.released) > before
}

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
	for h := range p.holdingsByEnd() {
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
		if f.putOff(h) {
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

// putOff reports whether a holding can stay in the ledger, since its host is of no use yet even without it.
func (f *forecast) putOff(h holding) bool {
	if h.run == nil || len(h.held.Shares) != 1 || f.exact != onItsHosts && f.ledger.Compete(f.request, h.request) {
		return false
	}
	share := &h.held.Shares[0]
	g := f.gaps[share.Host]
	if g == nil {
		g = f.measure(share.Host)
	}
	g.size -= share.Amounts.Get(g.resource)
	g.behind = g.behind || g.size > 0
	return g.size > 0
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
	if f.short = found.short; !found.ok() {
		return false
	}
	for _, share := range found.Shares {
		f.clearHost(share.Host)
	}
	for _, h := range p.altered {
		if h.until <= f.at && h.until != model.Never && !f.released[h.ref] {
			f.release(h)
		}
	}
	f.promised = found.Allocation
	f.ledger.Charge(f.request, found.Allocation, +1)
	return true
}

// holdingsByEnd yields all that is held, with the plan so far, the soonest to end first.
func (p *pass) holdingsByEnd() iter.Seq[holding] {
	return func(yield func(holding) bool) {
		altered := slices.SortedFunc(maps.Values(p.altered), func(a, b holding) int {
			return cmp.Or(cmp.Compare(a.until, b.until), a.ref.Compare(b.ref))
		})
		for run := range p.view.LiveRuns() {
			if p.taken(run) {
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
