package state

import "xce/fsm/model"

// FailedJobBits has a bit for each job id in a block, set if the job ended as EXIT and has expired. So a dependency on
// any past job can be evaluated, at one bit a job.
type FailedJobBits struct {
	First model.JobID
	Bits  [failuresBlock / 8]byte
}

const failuresBlock = 1024

// Tombstone has the indexes of an expired array, and the elements that failed. If all elements ended alike, it is
// needed only to refuse a wrong index and to resolve element ids, and it is deleted once tombstoneSpan later jobs or
// arrays have expired.
type Tombstone struct {
	Job        model.JobID
	Array      *model.Array
	Failed     model.Elements
	ElementIDs bool `cbor:",omitempty" format:"2"`
}

const tombstoneSpan = 1 << 16

// removable reports whether the tombstone may be deleted, because one or two blocks of FailedJobBits can record how
// each element ended.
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

// Expired reports whether a job existed and its record is gone. It is false for an element id, so Resolve the id first.
func (s *State) Expired(id model.JobID) bool {
	return id > 0 && id <= s.LastJob && s.Job(id) == nil && !s.skipped(id) && s.arrayReserving(id) == nil
}

// arrayOf returns the indexes of a present or expired job, or nil if it was not an array. Known is false if that has
// been forgotten.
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

// ExpiredOutcome counts the elements that a target names in an expired job, and those that failed. If the array's
// indexes have been forgotten, any index is taken to be valid.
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
		block := FailedJobBits{First: id - id%failuresBlock}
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
	byCount := s.TombstonesFrom != 0
	if job.Array != nil {
		tombstone := &Tombstone{job.ID, job.Array, s.statesOf(job, job.All()).failed, job.ElementIDs}
		if byCount || !tombstone.removable() || !s.Expired(job.ID+tombstoneSpan) {
			s.putTombstone(tombstone)
		}
	}
	if !byCount {
		if old := s.tombstones.Get(job.ID - tombstoneSpan); old != nil && old.removable() {
			s.deleteTombstone(old)
		}
	} else if s.removable.Len() > tombstoneSpan {
		oldest, _ := s.removable.First()
		s.deleteTombstone(s.tombstones.Get(oldest))
		s.TombstonesFrom = max(s.TombstonesFrom, oldest+1)
	}
}

// countTombstones switches to keeping the last tombstoneSpan tombstones. Format 1 keeps those within tombstoneSpan job
// ids, which no longer works once one array may take millions of ids.
func (s *State) countTombstones() {
	if s.TombstonesFrom == 0 {
		s.TombstonesFrom = max(s.LastJob, tombstoneSpan) - tombstoneSpan + 1
	}
}

func (s *State) putTombstone(tombstone *Tombstone) {
	s.tombstones.Set(tombstone.Job, tombstone)
	s.removable.SetOrDelete(tombstone.removable(), tombstone.Job, none{})
}

func (s *State) deleteTombstone(tombstone *Tombstone) {
	if array := tombstone.job(); array != nil && len(tombstone.Failed) > 0 {
		s.noteFailures(array.ID, array.LastID())
	}
	s.tombstones.Delete(tombstone.Job)
	s.removable.Delete(tombstone.Job)
}
