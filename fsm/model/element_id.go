package model

import "math"

// An array from sbatch reserves a job id for each element, which is called its element id.

// ElementID returns an element's id, or 0 if its array reserved none. As in Slurm, the last element has the array's job
// id, and the others have the ids that follow it.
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

// Resolve turns a target that is one of the job's element ids into the form JOB_INDEX, and returns any other target
// unchanged. The array's job id stands for the whole array.
func (j *Job) Resolve(target Target) Target {
	if target.Indexes != nil || target.Job <= j.ID || target.Job > j.LastID() {
		return target
	}
	index := j.Array.Index(int32(target.Job - j.ID - 1))
	return Target{Job: j.ID, Indexes: &Array{Spans: []Span{{First: index, Step: 1, Count: 1}}}}
}

// A long id is a number for an element that has no element id: that of 17_3 is 17*LongIDBase + 3. Slurm's commands show
// long ids for the arrays that sbatch submitted in format 1.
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
