package model

import "math"

// ElementID returns the job id that an element has to itself, or 0 if its array reserved none.
// As in Slurm, the last element has the array's own id, and the others have those that follow it.
func (j *Job) ElementID(elem int32) JobID {
	switch {
	case j.Array == nil:
		return j.ID
	case !j.ElementIDs:
		return 0
	case elem == j.Array.Size()-1:
		return j.ID
	}
	return j.ID + 1 + JobID(elem)
}

// LastID returns the highest id that a job has taken.
func (j *Job) LastID() JobID {
	if j.ElementIDs {
		return j.ID + JobID(j.Array.Size()-1)
	}
	return j.ID
}

// Resolve returns a target that is the id of one of the job's elements as that element, and any
// other as it is. The array's own id stands for the whole array.
func (j *Job) Resolve(target Target) Target {
	if target.Indexes != nil || target.Job <= j.ID || target.Job > j.LastID() {
		return target
	}
	index := j.Array.Index(int32(target.Job - j.ID - 1))
	return Target{Job: j.ID, Indexes: &Array{Spans: []Span{{First: index, Step: 1, Count: 1}}}}
}

// LongIDBase spells an element that has no id of its own as a number, its long id:
// 17_3 is 17*LongIDBase + 3. The elements of arrays that sbatch submitted in format 1 go by those.
const LongIDBase = 10_000_000_000

// maxIndex is above every index of an array.
const maxIndex = math.MaxInt32

// IsLong reports whether a number is a long id. No job is given such a number.
func (id JobID) IsLong() bool { return id >= LongIDBase && id%LongIDBase < maxIndex }

// FreeIDs returns the first of count consecutive ids after last, none of which is a long id.
func FreeIDs(last, count JobID) JobID {
	if end := last + count; (last + 1).IsLong() || end.IsLong() {
		return end - end%LongIDBase + maxIndex
	}
	return last + 1
}
