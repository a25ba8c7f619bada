package state

import (
	"cmp"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// indexes is the tables that are derived from the records. They are not stored: Restore rebuilds them.
type indexes struct {
	classes     cow.Table[*model.Request, Class]
	classGroups cow.Table[*model.Request, *ClassGroup]
	ready       cow.Table[readyKey, none] // the jobs of each class, other than its head

	byUser      cow.Table[userJob, none]        // unfinished jobs
	byKey       cow.Table[userKey, model.JobID] // jobs by their idempotency key
	userJobs    cow.Table[string, int64]        // how many unfinished jobs each user has
	queueCounts cow.Table[string, QueueCounts]
	byName      cow.Table[namedJob, none]
	singletons  cow.Table[jobName, int64] // how many unfinished singletons have each name

	byDeadline cow.Table[deadlineKey, Ending] // live runs
	byHost     cow.Table[hostRun, none]       // live runs
	preempted  cow.Table[model.Ref, none]

	startEdges   cow.Table[Edge, none] // the start: dependencies on a whole job
	lists        cow.Table[indexList, sharedList]
	listEdges    cow.Table[listEdge, none]
	listSegments cow.Table[listSegment, indexList]

	timers     cow.Table[timer, none]
	hostTimers cow.Table[hostTimer, none]

	expiries            cow.Table[timer, none]       // finished records, by when they ended
	finishedByUser      userRecords                  // the same, by user
	removable           cow.Table[model.JobID, none] // the tombstones that may be deleted
	receiptAge          cow.Table[receiptAge, none]
	nonAdminAudit       cow.Table[uint64, none] // the audit entries of callers who were not admins
	nonAdminAuditByUser userRecords             // the same, by user

	failedRuns          int64  // the sum of failedRunsOf over finished jobs
	lastList, lastClass uint64 // the last serial numbers given out
}

func newIndexes() indexes {
	return indexes{
		classes:             cow.New[*model.Request, Class]((*model.Request).Compare),
		classGroups:         cow.New[*model.Request, *ClassGroup](compareClassGroups),
		ready:               cow.New[readyKey, none](readyKey.compare),
		byUser:              cow.New[userJob, none](userJob.compare),
		byKey:               cow.New[userKey, model.JobID](userKey.compare),
		userJobs:            cow.New[string, int64](strings.Compare),
		queueCounts:         cow.New[string, QueueCounts](strings.Compare),
		byDeadline:          cow.New[deadlineKey, Ending](deadlineKey.compare),
		byHost:              cow.New[hostRun, none](hostRun.compare),
		preempted:           cow.New[model.Ref, none](model.Ref.Compare),
		hostTimers:          cow.New[hostTimer, none](hostTimer.compare),
		startEdges:          cow.New[Edge, none](Edge.compare),
		lists:               cow.New[indexList, sharedList](indexList.compare),
		listEdges:           cow.New[listEdge, none](listEdge.compare),
		listSegments:        cow.New[listSegment, indexList](listSegment.compare),
		byName:              cow.New[namedJob, none](namedJob.compare),
		singletons:          cow.New[jobName, int64](jobName.compare),
		removable:           cow.New[model.JobID, none](cmp.Compare),
		timers:              cow.New[timer, none](timer.compare),
		expiries:            cow.New[timer, none](timer.compare),
		receiptAge:          cow.New[receiptAge, none](receiptAge.compare),
		nonAdminAudit:       cow.New[uint64, none](cmp.Compare),
		finishedByUser:      newUserRecords(),
		nonAdminAuditByUser: newUserRecords(),
	}
}

func (x *indexes) detachIndexes() {
	for _, t := range [...]interface{ Detach() }{
		&x.classes, &x.classGroups, &x.ready, &x.byUser, &x.byKey, &x.userJobs, &x.queueCounts, &x.byDeadline, &x.byHost, &x.preempted, &x.hostTimers,
		&x.byName, &x.singletons, &x.removable, &x.startEdges, &x.lists, &x.listEdges, &x.listSegments,
		&x.timers, &x.expiries, &x.receiptAge, &x.nonAdminAudit, &x.finishedByUser, &x.nonAdminAuditByUser,
	} {
		t.Detach()
	}
}
