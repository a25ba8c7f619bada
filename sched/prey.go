package sched

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// prey is the runs that one queue's jobs may preempt.
type prey struct {
	runs    []*model.Run
	walks   int           // through them, in vain
	eluded  bool          // a search among them has failed, or several walks
	cleared *state.Ledger // with all of them out of the way; made only after that
}

func (p *pass) preyOf(request *model.Request) *prey {
	if known := p.prey[request.Queue]; known != nil {
		return known
	}
	found, queues := &prey{}, p.view.Policy.Queue(request.Queue).Preempts
	for run := range p.view.LiveRuns() {
		if run.Fate == model.Undecided && !run.Preempted && slices.Contains(queues, run.Request.Queue) {
			found.runs = append(found.runs, run)
		}
	}
	if p.prey == nil {
		p.prey = map[string]*prey{}
	}
	p.prey[request.Queue] = found
	return found
}

// mayPreempt rules out what it can before a search for victims, which is dear.
func (p *pass) mayPreempt(request *model.Request) bool {
	if len(p.view.Policy.Queue(request.Queue).Preempts) == 0 || request.Doubted || !p.possible(request) {
		return false
	}
	soon := p.afterEndings().ledger
	prey := p.prey[request.Queue]
	if prey == nil || !prey.eluded {
		return p.mayBeAdmitted(request, soon)
	}
	if prey.cleared == nil {
		prey.cleared = soon.Branch()
		for _, run := range prey.runs {
			if !p.taken(run) {
				yieldWay(prey.cleared, run, +1)
			}
		}
	}
	return p.fitsIn(p.site(prey.cleared), request)
}

// mayBeAdmitted reports whether victims could free the limits and licences that a request needs.
func (p *pass) mayBeAdmitted(request *model.Request, soon *state.Ledger) bool {
	claim := soon.Claim(request, p.view.Now)
	if claim.Admit().Cause == state.Clear {
		return true
	}
	ledger := soon.Branch()
	claim = ledger.Claim(request, p.view.Now)
	for _, run := range p.preyOf(request).runs {
		if ledger.Compete(request, run.Request) && !p.taken(run) {
			if yieldWay(ledger, run, +1); claim.Admit().Cause == state.Clear {
				return true
			}
		}
	}
	// A few such walks cost as much as clearing them all away once.
	prey := p.preyOf(request)
	prey.walks++
	prey.eluded = prey.walks >= 8
	return false
}
