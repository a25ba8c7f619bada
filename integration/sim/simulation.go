package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"time"
)

// simulation is one run of a cluster. All that happens in it follows from its seed.
type simulation struct {
	options
	rng    *rand.Rand
	now    time.Duration // true time, which no node knows
	events []event       // the next is last
	steps  int

	rates   rates
	raft    raft
	hosts   []*host
	checker checker
	stats   stats

	requests     uint64        // users' commands sent so far
	unanswered   int           // how many of them have no answer yet
	faultsEnd    time.Duration // when the last fault so far is over
	finishing    bool          // commands that would run for ever now exit
	policyOpened bool          // the policy has been replaced by one that holds nothing back
}

// options change how a run is watched, never what happens in it.
type options struct {
	trace      io.Writer // nil for none
	checkEvery int       // log entries between calls of State.Check
}

type event struct {
	at time.Duration
	do func()
}

// stats counts, by name, the faults that were injected and the events that were seen.
type stats struct{ faults, seen map[string]int }

func newStats() stats { return stats{map[string]int{}, map[string]int{}} }

func newSimulation(seed uint64, opts options) *simulation {
	sim := &simulation{options: opts, rng: rand.New(rand.NewPCG(seed, 0)), stats: newStats()}
	sim.checker = newChecker(sim)
	sim.raft = newRaft(sim)
	return sim
}

// after schedules an event. Events that are due at the same time happen in the order of the calls.
func (sim *simulation) after(d time.Duration, do func()) {
	at := sim.now + max(d, 0)
	place := sort.Search(len(sim.events), func(i int) bool { return sim.events[i].at <= at })
	sim.events = slices.Insert(sim.events, place, event{at, do})
}

// maxSteps is far more than any run needs, unless it is in a busy loop.
const maxSteps = 1_000_000

// runUntil lets events happen until a condition holds, and reports whether it did in time.
func (sim *simulation) runUntil(within time.Duration, holds func() bool) bool {
	for deadline := sim.now + within; !holds(); {
		last := len(sim.events) - 1
		if last < 0 || sim.events[last].at > deadline {
			sim.now = deadline
			return false
		}
		next := sim.events[last]
		sim.events, sim.now = sim.events[:last], next.at
		if sim.steps++; sim.steps > maxSteps {
			sim.fail(progress, "the cluster is in a busy loop")
		}
		next.do()
	}
	return true
}

func (sim *simulation) runFor(d time.Duration) { sim.runUntil(d, func() bool { return false }) }

// pausable is a process that can be stopped and can die.
type pausable struct {
	sim         *simulation
	dead        bool
	pausedUntil time.Duration
}

// after schedules an event that waits out any pause, and dies with the process.
func (p *pausable) after(d time.Duration, do func()) { p.sim.after(d, func() { p.run(do) }) }

func (p *pausable) run(do func()) {
	switch {
	case p.dead:
	case p.paused():
		p.after(p.pausedUntil-p.sim.now+p.sim.upTo(time.Millisecond), do) // goroutines wake in any order
	default:
		do()
	}
}

func (p *pausable) paused() bool { return p.sim.now < p.pausedUntil }

// promise is a property that a run may violate: one of the README's five, progress, or that nothing panics.
type promise string

const (
	actsOnce       promise = "promise 1 (never lost, acts once)"
	startsOnce     promise = "promise 2 (starts once, never overlaps)"
	usageAddsUp    promise = "promise 3 (usage adds up, within capacity)"
	controlArrives promise = "promise 4 (control reaches every task, jobs outlast outages)"
	replayMatches  promise = "promise 5 (same log, same state and decisions)"
	progress       promise = "progress"
	noPanic        promise = "panic"
)

type violation struct {
	promise promise
	at      time.Duration
	detail  string
}

func (v *violation) Error() string {
	return fmt.Sprintf("%s, at %.4fs: %s", v.promise, v.at.Seconds(), v.detail)
}

// fail ends the run with a panic, which runScript recovers.
func (sim *simulation) fail(broken promise, format string, args ...any) {
	panic(&violation{broken, sim.now, fmt.Sprintf(format, args...)})
}

// runScript runs a script, and returns the first promise that was broken.
func (sim *simulation) runScript(script func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *violation:
			err = cause
		default:
			err = &violation{noPanic, sim.now, fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
	}()
	script()
	return nil
}

func (sim *simulation) must(err error) {
	if err != nil {
		panic(err)
	}
}
