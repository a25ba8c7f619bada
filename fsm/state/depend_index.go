package state

import (
	"cmp"
	"math/bits"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// The indexes here let a parent's start or end find the dependencies that it may affect, without reading all the others
// on the same parent.

// indexList is a set of a parent array's indexes that some dependencies wait for: the ones that a dependency lists or,
// for each:, the indexes of the dependent array. Dependencies with equal lists share one.
type indexList struct {
	job      model.JobID // the parent
	when     model.Condition
	segments int32 // how many listSegments index it
	indexes  *model.Array
}

// maxSegments bounds the listSegments of all of one job's dependencies together, except that each list gets at least one.
const maxSegments = 64

// listOf returns the list of a dependency that is indexed under anyElement.
func listOf(job *model.Job, nth int32) indexList {
	dep := job.After[nth]
	list := indexList{dep.On.Job, dep.When, 1, dep.On.Indexes}
	if dep.When == model.AfterEach {
		list.indexes = job.Array
	}
	if spans := list.indexes.Spans; len(spans) > 1 || spans[0].Step > 1 {
		list.segments = min(list.indexes.Size(), max(maxSegments/int32(len(job.After)), 1))
	}
	return list
}

func (k indexList) compare(o indexList) int {
	if order := cmp.Or(cmp.Compare(k.job, o.job), cmp.Compare(k.when, o.when), cmp.Compare(k.segments, o.segments)); order != 0 || k.indexes == o.indexes {
		return order
	}
	return slices.CompareFunc(k.indexes.Spans, o.indexes.Spans, func(a, b model.Span) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Step, b.Step), cmp.Compare(a.Count, b.Count))
	})
}

// sharedList is the state that all the dependencies with an equal indexList share.
type sharedList struct {
	serial uint64 // identifies the list; it may differ between replicas, so no decision may depend on it
	edges  int32  // how many open dependencies have the list
	// blocker is the parent's element that was last found unfinished. The next search begins there, so that all searches
	// together read the list about once.
	blocker int32
	// status is valid only while cachedFor is still the parent's current record.
	cachedFor *model.Job
	status    parentStatus
}

type listEdge struct {
	list uint64
	edge Edge
}

func (k listEdge) compare(o listEdge) int {
	return cmp.Or(cmp.Compare(k.list, o.list), k.edge.compare(o.edge))
}

// listSegment indexes a part of a list under the smallest aligned block of 1<<level indexes that holds it.
type listSegment struct {
	job          model.JobID
	level, block int32
	list         uint64
}

func (k listSegment) compare(o listSegment) int {
	return cmp.Or(cmp.Compare(k.job, o.job), cmp.Compare(k.level, o.level), cmp.Compare(k.block, o.block), cmp.Compare(k.list, o.list))
}

// putEdge opens or closes a job's nth dependency.
func (s *State) putEdge(job *model.Job, nth int, open bool) {
	edge, before := edgeOf(job, nth), s.edges.Len()
	if s.edges.SetOrDelete(open, edge, none{}); s.edges.Len() == before {
		return
	}
	s.evaluated++
	switch {
	case edge.On.Elem == anyElement:
		s.indexListEdge(listOf(job, edge.Nth), edge, open)
	case edge.On.Elem == wholeJob && job.After[nth].When == model.AfterStart:
		s.startEdges.SetOrDelete(open, edge, none{})
	}
}

func (s *State) isOpen(edge Edge) bool {
	_, open := s.edges.Find(edge)
	return open
}

// restoreEdge opens an edge that was stored.
func (s *State) restoreEdge(edge Edge) bool {
	switch job := s.Job(edge.Job); {
	case edge == singletonEdge(edge.Job):
		s.edges.Set(edge, none{})
	case job == nil || uint(edge.Nth) >= uint(len(job.After)) || edge != edgeOf(job, int(edge.Nth)):
		return false
	default:
		s.putEdge(job, int(edge.Nth), true)
	}
	return true
}

func (s *State) indexListEdge(list indexList, edge Edge, open bool) {
	shared, existed := s.lists.Find(list)
	if !existed {
		s.lastList++
		shared.serial = s.lastList
	}
	if s.listEdges.SetOrDelete(open, listEdge{shared.serial, edge}, none{}); open {
		shared.edges++
	} else {
		shared.edges--
	}
	s.lists.SetOrDelete(shared.edges > 0, list, shared)
	if existed && shared.edges > 0 {
		return
	}
	size, segments := int64(list.indexes.Size()), int64(list.segments)
	for i := range segments {
		first, last := list.indexes.Index(int32(size*i/segments)), list.indexes.Index(int32(size*(i+1)/segments-1))
		level := int32(bits.Len32(uint32(first ^ last)))
		s.listSegments.SetOrDelete(open, listSegment{list.job, level, first >> level, shared.serial}, list)
	}
}

// candidateLists returns, by serial, the lists that may contain the indexes of some elements of an array. It may return others too.
func (s *State) candidateLists(parent *model.Job, elems model.Elements) map[uint64]indexList {
	lists := map[uint64]indexList{}
	for level, more := s.nextSegmentLevel(parent.ID, 0); more; level, more = s.nextSegmentLevel(parent.ID, level+1) {
		var next int32 // the blocks before it have been read
		for r := range elems.Ranges() {
			first, last := max(parent.Array.Index(r.From)>>level, next), parent.Array.Index(r.To-1)>>level
			for segment, list := range s.listSegments.From(listSegment{job: parent.ID, level: level, block: first}) {
				if segment.job != parent.ID || segment.level != level || segment.block > last {
					break
				}
				lists[segment.list] = list
			}
			next = last + 1
		}
	}
	return lists
}

// nextSegmentLevel returns the lowest level, from the given one on, at which a job has lists.
func (s *State) nextSegmentLevel(id model.JobID, level int32) (int32, bool) {
	segment, _, found := cow.Seek(&s.listSegments, listSegment{job: id, level: level}, false)
	return segment.level, found && segment.job == id
}

// appendListEdges appends the edges that share a list.
func (s *State) appendListEdges(edges []Edge, serial uint64) []Edge {
	for key := range s.listEdges.From(listEdge{list: serial}) {
		if key.list != serial {
			break
		}
		edges = append(edges, key.edge)
	}
	return edges
}

// appendEdges appends the edges that are indexed under a job, from one index or special value to another.
func appendEdges(edges []Edge, from *cow.Table[Edge, none], id model.JobID, first, last int32) []Edge {
	for edge := range from.From(Edge{On: model.Ref{Job: id, Elem: first}}) {
		if edge.On.Job != id || edge.On.Elem > last {
			break
		}
		edges = append(edges, edge)
	}
	return edges
}

func (s *State) hasDependents(id model.JobID) bool {
	edge, _, found := cow.Seek(&s.edges, Edge{On: model.Ref{Job: id, Elem: anyElement}}, false)
	return found && edge.On.Job == id
}

// indexedEdges returns the contents of the indexes, without the serials, for Check.
func (s *State) indexedEdges() (edges []Edge, segments int) {
	for shared := range s.lists.Values() {
		edges = s.appendListEdges(edges, shared.serial)
	}
	return slices.AppendSeq(edges, cow.Keys(&s.startEdges)), s.listSegments.Len()
}

func (c *checker) sameIndexedEdges(fresh *State) bool {
	kept, keptSegments := c.indexedEdges()
	built, builtSegments := fresh.indexedEdges()
	return slices.Equal(kept, built) && keptSegments == builtSegments && c.listEdges.Len() == fresh.listEdges.Len()
}
