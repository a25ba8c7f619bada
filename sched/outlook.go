package sched

import (
	"cmp"
	"iter"
	"maps"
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

// holdingsByEnd yields all that is held, with the plan so far, the soonest to end first.
// It leaves out the runs that skip, if there is one, chooses.
func (p *pass) holdingsByEnd(skip func(model.Ref, state.Ending) bool) iter.Seq[holding] {
	return func(yield func(holding) bool) {
		altered := slices.SortedFunc(maps.Values(p.altered), func(a, b *holding) int {
			return cmp.Or(cmp.Compare(a.until, b.until), a.ref.Compare(b.ref))
		})
		for ref, ending := range p.view.Endings() {
			if _, replaced := p.altered[ref]; replaced {
				continue
			}
			for ; len(altered) > 0 && altered[0].until < ending.At; altered = altered[1:] {
				if !yield(*altered[0]) {
					return
				}
			}
			if (skip == nil || !skip(ref, ending)) && !yield(holdingOf(ending.Run)) {
				return
			}
		}
		for _, h := range altered {
			if !yield(*h) {
				return
			}
		}
	}
}
