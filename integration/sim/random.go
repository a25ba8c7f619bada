package sim

import "time"

// rates is how often each fault and variation happens in a run. Each seed draws its own rates, and
// sets many to zero, so that rare combinations get runs to themselves. With the zero value nothing unusual happens.
type rates struct {
	odds map[string]int // in percent, by name; drawn on first use

	// How many of every thousand messages are dropped, repeated and delayed.
	drop, repeat, delay int
	faultsOff           bool // no more faults
}

// sometimes reports whether a named variation applies this time.
func (sim *simulation) sometimes(name string) bool { return sim.percent(sim.oddsOf(name)) }

func (sim *simulation) oddsOf(name string) int {
	odds, drawn := sim.rates.odds[name]
	if !drawn && sim.rates.odds != nil {
		odds = pick(sim, 0, 0, 0, 10, 10, 30, 30, 80)
		sim.rates.odds[name] = odds
	}
	return odds
}

// maybeFault reports whether a named fault happens this time, and counts it if so. Its odds are divided by rarer.
func (sim *simulation) maybeFault(name, where string, rarer int) bool {
	if sim.rates.faultsOff || sim.rng.IntN(100*rarer) >= sim.oddsOf(name) {
		return false
	}
	sim.inject(name, where, 0)
	return true
}

// inject counts a fault that begins now.
func (sim *simulation) inject(name, where string, lasting time.Duration) {
	sim.stats.faults[name]++
	sim.faultsEnd = max(sim.faultsEnd, sim.now+lasting)
	if sim.trace != nil {
		sim.logf(where, "FAULT %s%s", name, forDuration(lasting))
	}
}

// action is a fault or a user's operation, with its relative frequency.
type action struct {
	name   string
	weight int
	do     func(*simulation)
}

// scheduleAtRandom schedules count actions at random times within a span. Each run scales their weights at random.
func (sim *simulation) scheduleAtRandom(count int, span time.Duration, actions []action) {
	var weighted []action
	for _, a := range actions {
		for range a.weight * pick(sim, 0, 1, 1, 3) {
			weighted = append(weighted, a)
		}
	}
	for i := 0; i < count && len(weighted) > 0; i++ {
		a := pick(sim, weighted...)
		sim.after(sim.upTo(span), func() { a.do(sim) })
	}
}

func pick[T any](sim *simulation, choices ...T) T { return choices[sim.rng.IntN(len(choices))] }

func (sim *simulation) percent(odds int) bool { return sim.rng.IntN(100) < odds }

// between returns a number from least to most, inclusive.
func (sim *simulation) between(least, most int) int { return least + sim.rng.IntN(most-least+1) }

func (sim *simulation) upTo(most time.Duration) time.Duration {
	return time.Duration(sim.rng.Int64N(int64(most) + 1))
}

// latency is how long a message or a write takes when all is well.
func (sim *simulation) latency() time.Duration {
	return 100*time.Microsecond + sim.upTo(3*time.Millisecond)
}

// faultDuration returns how long a fault lasts: a moment, or less than, about or well over worker_timeout.
func (sim *simulation) faultDuration() time.Duration {
	timeout := sim.raft.view.Policy.Settings.WorkerTimeout
	return pick(sim, sim.upTo(300*time.Millisecond), sim.upTo(timeout/4), sim.upTo(timeout), timeout*3/4+sim.upTo(timeout), sim.upTo(2*timeout))
}
