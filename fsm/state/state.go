// Package state is the cluster's one copy of the truth: the commands that the
// log holds, the transitions that they make, and the indexes that readers use.
//
// It is pure. Time comes from the log, and nothing depends on map order or
// floating point, so the same log gives the same state everywhere.
//
// Whatever can be derived is derived, and in one place: putJob, putRun and
// putWorker keep every index and all usage in step with the records. A restore
// goes through the same three functions, and Check recounts from nothing.
package state

import (
	"cmp"
	"slices"
	"time"

	"xce/fsm/model"
)

// State is the cluster at one log index. Once it has been forked or shown to
// readers it must not change.
type State struct {
	Header
	Ledger

	// Records, which a snapshot stores. The workers are in the Ledger.
	nodes      table[string, *model.Node]
	unfinished table[model.JobID, *model.Job]
	finished   table[model.JobID, *model.Job]
	runs       table[model.Ref, *model.Run]
	steps      table[stepKey, *model.Step]
	tasks      table[taskKey, *model.Task]
	edges      table[Edge, none]
	backlog    table[model.JobID, Edge] // the next of a job's dependents to be judged
	receipts   table[receiptKey, *Receipt]
	histories  table[Account, History]
	usage      table[UsageKey, Usage]
	failures   table[model.JobID, *Failures]
	tombstones table[model.JobID, *Tombstone]
	tokens     table[string, *Token]
	signOuts   table[string, model.Time]
	trail      table[uint64, *AuditEntry]
	pieces     []Piece // of a backup on its way in; only ever replaced, or appended to a copy

	// Indexes, which a restore rebuilds.
	indexes
	vacant         Ledger // the same workers with no jobs
	timers         table[timer, none]
	expiries       table[timer, none]
	failedRuns     int64       // see failedRunsOf
	finishedByUser userRecords // the expiries
	receiptAge     table[receiptAge, none]
	minorTrail     table[uint64, none] // the entries of callers who were not admins
	minorByUser    userRecords         // the same

	// What the entry being applied has done so far.
	changes Changes
	news    []news
	judged  int      // dependencies, by the present command
	witness *Witness // nil but in a replay for events
}

// Header is the part of the state that is not in tables.
type Header struct {
	Index         uint64 // of the last entry applied
	Now           model.Time
	Steady        time.Duration // time that has surely passed: Now without its leaps
	Term          uint64        // the index at which the present leader took office
	LastJob       model.JobID
	PolicyVersion uint64
	FoldedBefore  model.Time // older usage is kept by the day
	LastAudit     uint64
	Removals      uint64 // of nodes; it numbers the gossip key
	Revocations   uint64
	Breaks        []Break `cbor:",omitempty"`

	// Every expired array from this id on has its Tombstone. It is 0 until an array takes ids for its elements.
	TombstonesFrom model.JobID `cbor:",omitempty" format:"2"`
	// The highest ids of which a record has gone by keep_finished, and by max_finished.
	ExpiredByAge, ExpiredByCount model.JobID `cbor:",omitempty" format:"2"`
}

// longestStride is the most that one entry adds to Steady. A longer gap may be
// a wall clock that was set forward, or a new leader's that is ahead.
const longestStride = 30 * time.Second

// Changes says whom an entry concerns, so that only they are woken.
type Changes struct {
	Workers []string
	Jobs    []model.JobID
}

// New returns the state before the first entry.
func New() *State {
	return &State{
		Ledger:     newLedger(model.DefaultPolicy()),
		indexes:    newIndexes(),
		vacant:     newLedger(nil),
		nodes:      newTable[string, *model.Node](cmp.Compare),
		unfinished: newTable[model.JobID, *model.Job](cmp.Compare),
		finished:   newTable[model.JobID, *model.Job](cmp.Compare),
		runs:       newTable[model.Ref, *model.Run](model.Ref.Compare),
		steps:      newTable[stepKey, *model.Step](stepKey.compare),
		tasks:      newTable[taskKey, *model.Task](taskKey.compare),
		edges:      newTable[Edge, none](Edge.compare),
		backlog:    newTable[model.JobID, Edge](cmp.Compare),
		receipts:   newTable[receiptKey, *Receipt](receiptKey.compare),
		histories:  newTable[Account, History](Account.compare),
		usage:      newTable[UsageKey, Usage](UsageKey.compare),
		failures:   newTable[model.JobID, *Failures](cmp.Compare),
		tombstones: newTable[model.JobID, *Tombstone](cmp.Compare),
		tokens:     newTable[string, *Token](cmp.Compare),
		signOuts:   newTable[string, model.Time](cmp.Compare),
		trail:      newTable[uint64, *AuditEntry](cmp.Compare),
		minorTrail: newTable[uint64, none](cmp.Compare),
		timers:     newTable[timer, none](timer.compare),
		expiries:   newTable[timer, none](timer.compare),
		receiptAge: newTable[receiptAge, none](receiptAge.compare),

		finishedByUser: newUserRecords(),
		minorByUser:    newUserRecords(),
	}
}

// Fork returns a copy that can be changed, in constant time. Any number of
// goroutines may fork a state that no longer changes.
func (s *State) Fork() *State {
	next := *s
	next.detach()
	next.vacant.detach()
	next.detachIndexes()
	for _, t := range [...]interface{ detach() }{
		&next.nodes, &next.unfinished, &next.finished, &next.runs, &next.steps, &next.tasks, &next.edges, &next.backlog,
		&next.receipts, &next.histories, &next.usage, &next.failures, &next.tombstones,
		&next.tokens, &next.signOuts, &next.trail, &next.minorTrail, &next.timers, &next.expiries, &next.receiptAge,
		&next.finishedByUser, &next.minorByUser,
	} {
		t.detach()
	}
	return &next
}

// Apply applies one log entry: it moves the clock, does what has come due, and
// then obeys each command in turn.
func (s *State) Apply(index uint64, now model.Time, commands []Command) ([]Result, Changes) {
	now = max(s.Now, now)
	s.Index, s.Now, s.Steady = index, now, s.Steady+min(now.Sub(s.Now), longestStride)
	s.fireTimers()
	results := make([]Result, len(commands))
	for i, command := range commands {
		results[i] = s.obey(command, &system)
	}
	if s.backlog.len() > 0 {
		s.judgeBacklog()
	}
	s.expire()
	changes := s.changes
	s.changes, s.news, s.judged = Changes{}, nil, 0
	slices.Sort(changes.Workers)
	slices.Sort(changes.Jobs)
	changes.Workers, changes.Jobs = slices.Compact(changes.Workers), slices.Compact(changes.Jobs)
	for _, name := range changes.Workers {
		s.revise(name)
	}
	return results, changes
}

func (s *State) obey(command Command, by *model.Caller) Result {
	result := command.apply(s, by)
	s.spreadNews()
	s.sawCommand(command)
	return result
}

// touch notes that what a worker should be told has changed.
func (s *State) touch(worker string) { s.changes.Workers = append(s.changes.Workers, worker) }
