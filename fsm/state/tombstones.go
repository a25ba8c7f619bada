package state

import "xce/fsm/model"

// Failures has a bit for each of a block of expired jobs that ended as EXIT,
// so that a dependency on a job counts for ever at little cost.
type Failures struct {
	First model.JobID
	Bits  [failuresBlock / 8]byte
}

const failuresBlock = 1024

// Tombstone has the indexes of an expired array, and the elements that failed.
// If they all ended alike, it only serves to refuse a wrong index and to resolve
// the elements' ids, and goes once tombstoneSpan later jobs or arrays have expired.
type Tombstone struct {
	Job        model.JobID
	Array      *model.Array
	Failed     model.Elements
	ElementIDs bool `cbor:",omitempty" format:"2"`
}

const tombstoneSpan = 1 << 16

// removable reports whether Failures can tell the outcome of each element, in a block or two.
func (t *Tombstone) removable() bool {
	size := t.Array.Size()
	return len(t.Failed) == 0 || t.Failed.Count() == size && (!t.ElementIDs || size <= failuresBlock)
}

// job returns enough of the array to resolve its elements' ids, or nil.
func (t *Tombstone) job() *model.Job {
	if t == nil || !t.ElementIDs {
		return nil
	}
	return &model.Job{Spec: model.Spec{Array: t.Array}, ID: t.Job, ElementIDs: true}
}

// Expired reports whether a job existed and its record is gone. An element's own id is no job's: Resolve it first.
func (s *State) Expired(id model.JobID) bool {
	return id > 0 && id <= s.LastJob && s.Job(id) == nil && !s.skipped(id) && s.arrayReserving(id) == nil
}

// arrayOf returns the indexes of a job that existed, or nil if it was no array.
func (s *State) arrayOf(id model.JobID) (array *model.Array, known bool) {
	if job := s.Job(id); job != nil {
		return job.Array, true
	}
	if tombstone := s.tombstones.Get(id); tombstone != nil {
		return tombstone.Array, true
	}
	if s.TombstonesFrom != 0 {
		return nil, id >= s.TombstonesFrom
	}
	return nil, !s.Expired(id + tombstoneSpan)
}

// ExpiredOutcome counts the elements that a target names in an expired job, and
// those that failed. An array whose indexes are forgotten is taken to have any.
func (s *State) ExpiredOutcome(target model.Target) (elements, failed int32) {
	target = s.Resolve(target)
	array, known := s.arrayOf(target.Job)
	if !known {
		array = target.Indexes
	}
	elems := target.In(array)
	return elems.Count(), s.failedAmong(target.Job, array, elems).Count()
}

func (s *State) expiredAsFailed(id model.JobID) bool {
	block, bit := s.failures.Get(id-id%failuresBlock), id%failuresBlock
	return block != nil && block.Bits[bit/8]&(1<<(bit%8)) != 0
}

func (s *State) failedAmong(id model.JobID, array *model.Array, elems model.Elements) model.Elements {
	if tombstone := s.tombstones.Get(id); tombstone != nil {
		return array.Translate(tombstone.Array, tombstone.Array.Translate(array, elems).Intersect(tombstone.Failed))
	}
	if s.expiredAsFailed(id) {
		return elems
	}
	return nil
}

func (s *State) failedOneOf(id model.JobID, listed *model.Array) bool {
	if tombstone := s.tombstones.Get(id); tombstone != nil {
		return listsAny(tombstone.Array, listed, tombstone.Failed)
	}
	return s.expiredAsFailed(id)
}

// noteFailures sets the bits of the ids from first to last.
func (s *State) noteFailures(first, last model.JobID) {
	for id := first; id <= last; {
		block := Failures{First: id - id%failuresBlock}
		if old := s.failures.Get(block.First); old != nil {
			block = *old
		}
		for ; id <= last && id < block.First+failuresBlock; id++ {
			block.Bits[id%failuresBlock/8] |= 1 << (id % 8)
		}
		s.failures.Set(block.First, &block)
	}
}

// keepOutcome stores what is still known of a job after it expires.
func (s *State) keepOutcome(job *model.Job) {
	if job.Failed > 0 {
		s.noteFailures(job.ID, job.ID)
	}
	counted := s.TombstonesFrom != 0
	if job.Array != nil {
		tombstone := &Tombstone{job.ID, job.Array, s.statesOf(job, job.All()).failed, job.ElementIDs}
		if counted || !tombstone.removable() || !s.Expired(job.ID+tombstoneSpan) {
			s.putTombstone(tombstone)
		}
	}
	if !counted {
		if old := s.tombstones.Get(job.ID - tombstoneSpan); old != nil && old.removable() {
			s.deleteTombstone(old)
		}
	} else if s.removable.Len() > tombstoneSpan {
		oldest, _ := s.removable.First()
		s.deleteTombstone(s.tombstones.Get(oldest))
		s.TombstonesFrom = max(s.TombstonesFrom, oldest+1)
	}
}

// countTombstones makes tombstones go by their number. They went by the distance between
// ids, which says nothing once one array may take millions.
func (s *State) countTombstones() {
	if s.TombstonesFrom == 0 {
		s.TombstonesFrom = max(s.LastJob, tombstoneSpan) - tombstoneSpan + 1
	}
}

func (s *State) putTombstone(tombstone *Tombstone) {
	s.tombstones.Set(tombstone.Job, tombstone)
	s.removable.Keep(tombstone.removable(), tombstone.Job, none{})
}

func (s *State) deleteTombstone(tombstone *Tombstone) {
	if array := tombstone.job(); array != nil && len(tombstone.Failed) > 0 {
		s.noteFailures(array.ID, array.LastID())
	}
	s.tombstones.Delete(tombstone.Job)
	s.removable.Delete(tombstone.Job)
}
