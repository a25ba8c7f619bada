package state

import (
	"cmp"
	"strings"

	"xce/fsm/model"
)

// indexes is what putJob, putRun and putWorker keep for the scheduler and for listings.
type indexes struct {
	classes     table[*model.Request, Class]
	lanes       table[*model.Request, *Lane]
	ready       table[readyKey, none]
	byUser      table[userJob, none]
	byKey       table[userKey, model.JobID]
	userJobs    table[string, int64]
	censuses    table[string, Census]
	byDeadline  table[deadlineKey, Ending]
	byHost      table[hostRun, none]
	preempted   table[model.Ref, none]
	hostTimers  table[hostTimer, none]
	byName      table[namedJob, none]
	singletons  table[jobName, int64]    // how many are unfinished
	forgettable table[model.JobID, none] // tombstones
	startEdges  table[Edge, none]        // start: on a whole job
	lists       table[indexList, sharedList]
	listEdges   table[listEdge, none]
	listPieces  table[listPiece, indexList]
	lastList    uint64
	lastClass   uint64
}

func newIndexes() indexes {
	return indexes{
		classes:     newTable[*model.Request, Class]((*model.Request).Compare),
		lanes:       newTable[*model.Request, *Lane](compareLanes),
		ready:       newTable[readyKey, none](readyKey.compare),
		byUser:      newTable[userJob, none](userJob.compare),
		byKey:       newTable[userKey, model.JobID](userKey.compare),
		userJobs:    newTable[string, int64](strings.Compare),
		censuses:    newTable[string, Census](strings.Compare),
		byDeadline:  newTable[deadlineKey, Ending](deadlineKey.compare),
		byHost:      newTable[hostRun, none](hostRun.compare),
		preempted:   newTable[model.Ref, none](model.Ref.Compare),
		hostTimers:  newTable[hostTimer, none](hostTimer.compare),
		startEdges:  newTable[Edge, none](Edge.compare),
		lists:       newTable[indexList, sharedList](indexList.compare),
		listEdges:   newTable[listEdge, none](listEdge.compare),
		listPieces:  newTable[listPiece, indexList](listPiece.compare),
		byName:      newTable[namedJob, none](namedJob.compare),
		singletons:  newTable[jobName, int64](jobName.compare),
		forgettable: newTable[model.JobID, none](cmp.Compare),
	}
}

func (x *indexes) detachIndexes() {
	for _, t := range [...]interface{ detach() }{
		&x.classes, &x.lanes, &x.ready, &x.byUser, &x.byKey, &x.userJobs, &x.censuses, &x.byDeadline, &x.byHost, &x.preempted, &x.hostTimers,
		&x.byName, &x.singletons, &x.forgettable, &x.startEdges, &x.lists, &x.listEdges, &x.listPieces,
	} {
		t.detach()
	}
}
