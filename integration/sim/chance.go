package sim

import "time"

// mix is how often each thing happens in a run. Each seed draws its own, and
// leaves many things out altogether, so that rare combinations get runs to
// themselves. In the zero mix nothing unusual ever happens.
type mix struct {
	odds map[string]int // in percent, by name; drawn on first use

	// Of every thousand messages, so many are dropped, repeated and delayed.
	drop, repeat, delay int
	healed              bool // no more faults
}

// sometimes reports whether a named variation applies this time.
func (w *world) sometimes(name string) bool { return w.percent(w.oddsOf(name)) }

func (w *world) oddsOf(name string) int {
	odds, drawn := w.mix.odds[name]
	if !drawn && w.mix.odds != nil {
		odds = pick(w, 0, 0, 0, 10, 10, 30, 30, 80)
		w.mix.odds[name] = odds
	}
	return odds
}

// mishap is sometimes for a fault, which it counts. It is so many times rarer.
func (w *world) mishap(name, where string, rarer int) bool {
	if w.mix.healed || w.rng.IntN(100*rarer) >= w.oddsOf(name) {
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
		w.logf(where, "FAULT %s%s", name, spell(lasting))
	}
}

// move is one of the things that can be done to a cluster.
type move struct {
	name   string
	weight int
	do     func(*world)
}

// scatter makes so many moves at random times within a span, in this run's proportions.
func (w *world) scatter(count int, span time.Duration, moves []move) {
	var hat []move
	for _, m := range moves {
		for range m.weight * pick(w, 0, 1, 1, 3) {
			hat = append(hat, m)
		}
	}
	for i := 0; i < count && len(hat) > 0; i++ {
		m := pick(w, hat...)
		w.after(w.upTo(span), func() { m.do(w) })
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

// spell returns how long a fault lasts: a blink, or short of, about or well past worker_timeout.
func (w *world) spell() time.Duration {
	timeout := w.raft.view.Policy.Settings.WorkerTimeout
	return pick(w, w.upTo(300*time.Millisecond), w.upTo(timeout/4), w.upTo(timeout), timeout*3/4+w.upTo(timeout), w.upTo(2*timeout))
}
