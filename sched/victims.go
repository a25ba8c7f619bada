package sched

import (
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
