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
func (w *world) sometimes(name string) bool { return w.percent(w.oddsOf(name)) }

func (w *world) oddsOf(name string) int {
	odds, drawn := w.rates.odds[name]
	if !drawn && w.rates.odds != nil {
		odds = pick(w, 0, 0, 0, 10, 10, 30, 30, 80)
		w.rates.odds[name] = odds
	}
	return odds
}

// mishap reports whether a named fault happens this time, and counts it if so. Its odds are divided by rarer.
func (w *world) mishap(name, where string, rarer int) bool {
	if w.rates.faultsOff || w.rng.IntN(100*rarer) >= w.oddsOf(name) {
		return false
	}
	w.inject(name, where, 0)
	return true
}

// inject counts a fault that begins now.
func (w *world) inject(name, where string, lasting time.Duration) {
	w.tally.faults[name]++
	w.faultsEnd = max(w.faultsEnd, w.now+lasting)
	if w.trace != nil {
		w.logf(where, "FAULT %s%s", name, forDuration(lasting))
	}
}

// action is a fault or a user's operation, with its relative frequency.
type action struct {
	name   string
	weight int
	do     func(*world)
}

// scheduleAtRandom schedules count actions at random times within a span. Each run scales their weights at random.
func (w *world) scheduleAtRandom(count int, span time.Duration, actions []action) {
	var weighted []action
	for _, a := range actions {
		for range a.weight * pick(w, 0, 1, 1, 3) {
			weighted = append(weighted, a)
		}
	}
	for i := 0; i < count && len(weighted) > 0; i++ {
		a := pick(w, weighted...)
		w.after(w.upTo(span), func() { a.do(w) })
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.rng.IntN(len(choices))] }

func (w *world) percent(odds int) bool { return w.rng.IntN(100) < odds }

// between returns a number from least to most, inclusive.
func (w *world) between(least, most int) int { return least + w.rng.IntN(most-least+1) }

func (w *world) upTo(most time.Duration) time.Duration {
	return time.Duration(w.rng.Int64N(int64(most) + 1))
}

// latency is how long a message or a write takes when all is well.
func (w *world) latency() time.Duration { return 100*time.Microsecond + w.upTo(3*time.Millisecond) }

// faultDuration returns how long a fault lasts: a moment, or less than, about or well over worker_timeout.
func (w *world) faultDuration() time.Duration {
	timeout := w.raft.view.Policy.Settings.WorkerTimeout
	return pick(w, w.upTo(300*time.Millisecond), w.upTo(timeout/4), w.upTo(timeout), timeout*3/4+w.upTo(timeout), w.upTo(2*timeout))
}
