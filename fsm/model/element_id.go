package model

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
