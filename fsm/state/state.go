// Package state is the cluster's replicated state machine: the commands that the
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
	"xce/fsm/state/cow"
)

// State is the cluster at one log index. Once it has been forked or shown to
// readers it must not change.
type State struct {
	Header
	Ledger

	// Records, which a snapshot stores. The workers are in the Ledger.
	nodes      cow.Table[string, *model.Node]
	unfinished cow.Table[model.JobID, *model.Job]
	finished   cow.Table[model.JobID, *model.Job]
	runs       cow.Table[model.Ref, *model.Run]
	steps      cow.Table[stepKey, *model.Step]
	tasks      cow.Table[taskKey, *model.Task]
	edges      cow.Table[Edge, none]
	backlog    cow.Table[model.JobID, Edge] // the next of a job's dependents to be evaluated
	receipts   cow.Table[receiptKey, *Receipt]
	histories  cow.Table[Account, History]
	usage      cow.Table[UsageKey, Usage]
	failures   cow.Table[model.JobID, *Failures]
	tombstones cow.Table[model.JobID, *Tombstone]
	tokens     cow.Table[string, *Token]
	signOuts   cow.Table[string, model.Time]
	auditLog   cow.Table[uint64, *AuditEntry]
	chunks     []BackupChunk // of a backup on its way in; only ever replaced, or appended to a copy

	// Indexes, which a restore rebuilds.
	indexes
	vacant              Ledger // the same workers with no jobs
	timers              cow.Table[timer, none]
	expiries            cow.Table[timer, none]
	failedRuns          int64       // see failedRunsOf
	finishedByUser      userRecords // the expiries, by user
	receiptAge          cow.Table[receiptAge, none]
	nonAdminAudit       cow.Table[uint64, none] // the audit entries of callers who were not admins
	nonAdminAuditByUser userRecords             // the same, by user

	// What the entry being applied has done so far.
	changes       Changes
	parentChanges []parentChange
	evaluated     int       // how many dependencies the present command has evaluated
	observer      *Observer // nil but in a replay for events
}

// none is the value of a table that is only a set.
type none = struct{}

// Header is the part of the state that is not in tables.
type Header struct {
	Index         uint64 // of the last entry applied
	Now           model.Time
	Monotonic     time.Duration `cbor:"Steady"` // time that has surely passed: Now without its forward jumps
	Term          uint64        // the index at which the present leader was elected
	LastJob       model.JobID
	PolicyVersion uint64
	FoldedBefore  model.Time // older usage is kept by the day
	LastAudit     uint64
	Removals      uint64 // of nodes; it numbers the gossip key
	Revocations   uint64
	IDGaps        []IDGap `cbor:"Breaks,omitempty"`

	// Every expired array from this id on has its Tombstone. It is 0 until an array takes ids for its elements.
	TombstonesFrom model.JobID `cbor:",omitempty" format:"2"`
	// The highest ids of which a record has gone by keep_finished, and by max_finished.
	ExpiredByAge, ExpiredByCount model.JobID `cbor:",omitempty" format:"2"`
}

// maxMonotonicStep is the most that one entry adds to Monotonic. A longer gap may be
// a wall clock that was set forward, or a new leader's that is ahead.
const maxMonotonicStep = 30 * time.Second

// Changes lists the workers and jobs that an entry changed, so that only their waiters are woken.
type Changes struct {
	Workers []string
	Jobs    []model.JobID
}

// New returns the state before the first entry.
func New() *State {
	return &State{
		Ledger:        newLedger(model.DefaultPolicy()),
		indexes:       newIndexes(),
		vacant:        newLedger(nil),
		nodes:         cow.New[string, *model.Node](cmp.Compare),
		unfinished:    cow.New[model.JobID, *model.Job](cmp.Compare),
		finished:      cow.New[model.JobID, *model.Job](cmp.Compare),
		runs:          cow.New[model.Ref, *model.Run](model.Ref.Compare),
		steps:         cow.New[stepKey, *model.Step](stepKey.compare),
		tasks:         cow.New[taskKey, *model.Task](taskKey.compare),
		edges:         cow.New[Edge, none](Edge.compare),
		backlog:       cow.New[model.JobID, Edge](cmp.Compare),
		receipts:      cow.New[receiptKey, *Receipt](receiptKey.compare),
		histories:     cow.New[Account, History](Account.compare),
		usage:         cow.New[UsageKey, Usage](UsageKey.compare),
		failures:      cow.New[model.JobID, *Failures](cmp.Compare),
		tombstones:    cow.New[model.JobID, *Tombstone](cmp.Compare),
		tokens:        cow.New[string, *Token](cmp.Compare),
		signOuts:      cow.New[string, model.Time](cmp.Compare),
		auditLog:      cow.New[uint64, *AuditEntry](cmp.Compare),
		nonAdminAudit: cow.New[uint64, none](cmp.Compare),
		timers:        cow.New[timer, none](timer.compare),
		expiries:      cow.New[timer, none](timer.compare),
		receiptAge:    cow.New[receiptAge, none](receiptAge.compare),

		finishedByUser:      newUserRecords(),
		nonAdminAuditByUser: newUserRecords(),
	}
}

// Fork returns a copy that can be changed, in constant time. Any number of
// goroutines may fork a state that no longer changes.
func (s *State) Fork() *State {
	next := *s
	next.detach()
	next.vacant.detach()
	next.detachIndexes()
	for _, t := range [...]interface{ Detach() }{
		&next.nodes, &next.unfinished, &next.finished, &next.runs, &next.steps, &next.tasks, &next.edges, &next.backlog,
		&next.receipts, &next.histories, &next.usage, &next.failures, &next.tombstones,
		&next.tokens, &next.signOuts, &next.auditLog, &next.nonAdminAudit, &next.timers, &next.expiries, &next.receiptAge,
		&next.finishedByUser, &next.nonAdminAuditByUser,
	} {
		t.Detach()
	}
	return &next
}

// Apply applies one log entry: it moves the clock, does what has come due, and
// then applies each command in turn.
func (s *State) Apply(index uint64, now model.Time, commands []Command) ([]Result, Changes) {
	now = max(s.Now, now)
	s.Index, s.Now, s.Monotonic = index, now, s.Monotonic+min(now.Sub(s.Now), maxMonotonicStep)
	s.fireTimers()
	results := make([]Result, len(commands))
	for i, command := range commands {
		results[i] = s.applyCommand(command, &system)
	}
	if s.backlog.Len() > 0 {
		s.evaluateBacklog()
	}
	s.expire()
	changes := s.changes
	s.changes, s.parentChanges, s.evaluated = Changes{}, nil, 0
	slices.Sort(changes.Workers)
	slices.Sort(changes.Jobs)
	changes.Workers, changes.Jobs = slices.Compact(changes.Workers), slices.Compact(changes.Jobs)
	for _, name := range changes.Workers {
		s.bumpRevision(name)
	}
	return results, changes
}

func (s *State) applyCommand(command Command, by *model.Caller) Result {
	result := command.apply(s, by)
	s.propagateChanges()
	s.observeCommand(command)
	return result
}

// notifyWorker notes that what a worker should be told has changed.
func (s *State) notifyWorker(worker string) { s.changes.Workers = append(s.changes.Workers, worker) }
