package state

import (
	"cmp"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// indexes is what putJob, putRun and putWorker keep for the scheduler and for listings.
type indexes struct {
	classes      cow.Table[*model.Request, Class]
	classGroups  cow.Table[*model.Request, *ClassGroup]
	ready        cow.Table[readyKey, none]
	byUser       cow.Table[userJob, none]
	byKey        cow.Table[userKey, model.JobID]
	userJobs     cow.Table[string, int64]
	queueCounts  cow.Table[string, QueueCounts]
	byDeadline   cow.Table[deadlineKey, Ending]
	byHost       cow.Table[hostRun, none]
	preempted    cow.Table[model.Ref, none]
	hostTimers   cow.Table[hostTimer, none]
	byName       cow.Table[namedJob, none]
	singletons   cow.Table[jobName, int64]    // how many are unfinished
	removable    cow.Table[model.JobID, none] // tombstones
	startEdges   cow.Table[Edge, none]        // start: on a whole job
	lists        cow.Table[indexList, sharedList]
	listEdges    cow.Table[listEdge, none]
	listSegments cow.Table[listSegment, indexList]
	lastList     uint64
	lastClass    uint64
}

func newIndexes() indexes {
	return indexes{
		classes:      cow.New[*model.Request, Class]((*model.Request).Compare),
		classGroups:  cow.New[*model.Request, *ClassGroup](compareClassGroups),
		ready:        cow.New[readyKey, none](readyKey.compare),
		byUser:       cow.New[userJob, none](userJob.compare),
		byKey:        cow.New[userKey, model.JobID](userKey.compare),
		userJobs:     cow.New[string, int64](strings.Compare),
		queueCounts:  cow.New[string, QueueCounts](strings.Compare),
		byDeadline:   cow.New[deadlineKey, Ending](deadlineKey.compare),
		byHost:       cow.New[hostRun, none](hostRun.compare),
		preempted:    cow.New[model.Ref, none](model.Ref.Compare),
		hostTimers:   cow.New[hostTimer, none](hostTimer.compare),
		startEdges:   cow.New[Edge, none](Edge.compare),
		lists:        cow.New[indexList, sharedList](indexList.compare),
		listEdges:    cow.New[listEdge, none](listEdge.compare),
		listSegments: cow.New[listSegment, indexList](listSegment.compare),
		byName:       cow.New[namedJob, none](namedJob.compare),
		singletons:   cow.New[jobName, int64](jobName.compare),
		removable:    cow.New[model.JobID, none](cmp.Compare),
	}
}

func (x *indexes) detachIndexes() {
	for _, t := range [...]interface{ Detach() }{
		&x.classes, &x.classGroups, &x.ready, &x.byUser, &x.byKey, &x.userJobs, &x.queueCounts, &x.byDeadline, &x.byHost, &x.preempted, &x.hostTimers,
		&x.byName, &x.singletons, &x.removable, &x.startEdges, &x.lists, &x.listEdges, &x.listSegments,
	} {
		t.Detach()
	}
}
