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

// world is one run of a cluster. All that happens in it follows from its seed.
type world struct {
	options
	rng    *rand.Rand
	now    time.Duration // true time, which no node knows
	events []event       // the next is last
	steps  int

	rates rates
	raft  raft
	hosts []*host
	truth truth
	tally tally

	requests     uint64        // users' commands sent so far
	unanswered   int           // how many of them have no answer yet
	faultsEnd    time.Duration // when the last fault so far is over
	closing      bool          // commands that would run for ever now exit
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

// tally counts, by name, the faults that were injected and the events that were seen.
type tally struct{ faults, seen map[string]int }

func newStats() tally { return tally{map[string]int{}, map[string]int{}} }

func newSimulation(seed uint64, opts options) *world {
	w := &world{options: opts, rng: rand.New(rand.NewPCG(seed, 0)), tally: newStats()}
	w.truth = newChecker(w)
	w.raft = newRaft(w)
	return w
}

// after schedules an event. Events that are due at the same time happen in the order of the calls.
func (w *world) after(d time.Duration, do func()) {
	at := w.now + max(d, 0)
	place := sort.Search(len(w.events), func(i int) bool { return w.events[i].at <= at })
	w.events = slices.Insert(w.events, place, event{at, do})
}

// maxSteps is far more than any run needs, unless it is in a busy loop.
const maxSteps = 1_000_000

// runUntil lets events happen until a condition holds, and reports whether it did in time.
func (w *world) runUntil(within time.Duration, holds func() bool) bool {
	for deadline := w.now + within; !holds(); {
		last := len(w.events) - 1
		if last < 0 || w.events[last].at > deadline {
			w.now = deadline
			return false
		}
		next := w.events[last]
		w.events, w.now = w.events[:last], next.at
		if w.steps++; w.steps > maxSteps {
			w.fail(progress, "the cluster is in a busy loop")
		}
		next.do()
	}
	return true
}

func (w *world) runFor(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// pausable is a process that can be stopped and can die.
type pausable struct {
	w           *world
	dead        bool
	pausedUntil time.Duration
}

// after schedules an event that waits out any pause, and dies with the process.
func (p *pausable) after(d time.Duration, do func()) { p.w.after(d, func() { p.run(do) }) }

func (p *pausable) run(do func()) {
	switch {
	case p.dead:
	case p.paused():
		p.after(p.pausedUntil-p.w.now+p.w.upTo(time.Millisecond), do) // goroutines wake in any order
	default:
		do()
	}
}

func (p *pausable) paused() bool { return p.w.now < p.pausedUntil }

// promise is a property that a run may violate: one of the README's five, progress, or that nothing panics.
type promise string

const (
	actsOnce      promise = "promise 1 (never lost, acts once)"
	startsOnce    promise = "promise 2 (starts once, never overlaps)"
	usageAddsUp   promise = "promise 3 (usage adds up, within capacity)"
	reaches       promise = "promise 4 (control reaches every task, jobs outlast outages)"
	replayMatches promise = "promise 5 (same log, same state and decisions)"
	progress      promise = "progress"
	noPanic       promise = "panic"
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
func (w *world) fail(broken promise, format string, args ...any) {
	panic(&violation{broken, w.now, fmt.Sprintf(format, args...)})
}

// runScript runs a script, and returns the first promise that was broken.
func (w *world) runScript(script func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *violation:
			err = cause
		default:
			err = &violation{noPanic, w.now, fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
	}()
	script()
	return nil
}

func (w *world) must(err error) {
	if err != nil {
		panic(err)
	}
}
