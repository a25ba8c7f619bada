package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// JobID counts from 1 and is never reused.
type JobID uint64

func (id JobID) String() string { return strconv.FormatUint(uint64(id), 10) }

// Ref names one element of a job.
type Ref struct {
	_    struct{} `cbor:",toarray"`
	Job  JobID
	Elem int32
}

// Compare orders by job, then by element.
func (r Ref) Compare(other Ref) int {
	if r.Job != other.Job {
		return cmp.Compare(r.Job, other.Job)
	}
	return cmp.Compare(r.Elem, other.Elem)
}

// RunID names one placement of an element.
type RunID struct {
	_      struct{} `cbor:",toarray"`
	Ref    Ref
	Serial uint32 // counts the job's placements, from 1
}

func (id RunID) String() string { return fmt.Sprintf("%d.%d.%d", id.Ref.Job, id.Ref.Elem, id.Serial) }

// TaskID names one process. No two processes ever share an id.
type TaskID struct {
	_    struct{} `cbor:",toarray"`
	Run  RunID
	Step uint32
	Rank uint32
}

func (id TaskID) String() string { return fmt.Sprintf("%s.%d.%d", id.Run, id.Step, id.Rank) }

// Compare orders by run, step and rank.
func (id TaskID) Compare(other TaskID) int {
	if c := id.Run.Ref.Compare(other.Run.Ref); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(id.Run.Serial, other.Run.Serial), cmp.Compare(id.Step, other.Step), cmp.Compare(id.Rank, other.Rank))
}

// Target is a job, or some of its elements, as a user names them.
type Target struct {
	Job     JobID
	Indexes *Array // nil for the whole job
}

// ParseTarget reads "17", "17_3" or "17_[1-5,9]".
func ParseTarget(text string) (Target, error) {
	jobText, indexes, partial := strings.Cut(text, "_")
	job, err := strconv.ParseUint(jobText, 10, 63)
	target := Target{Job: JobID(job)}
	if err == nil && partial {
		if strings.HasPrefix(indexes, "[") && strings.HasSuffix(indexes, "]") {
			indexes = indexes[1 : len(indexes)-1]
		}
		target.Indexes, err = ParseArray(indexes)
	}
	if err != nil {
		return Target{}, fmt.Errorf("%.60q is not a job id; write 17, or 17_3 for an array element", text)
	}
	return target, nil
}

func (t Target) String() string {
	switch {
	case t.Indexes == nil:
		return t.Job.String()
	case t.Indexes.Size() == 1:
		return fmt.Sprintf("%d_%s", t.Job, t.Indexes)
	}
	return fmt.Sprintf("%d_[%s]", t.Job, t.Indexes)
}

// In returns the elements that t names in a job with the given array.
func (t Target) In(array *Array) Elements {
	switch {
	case t.Indexes == nil:
		return Between(0, array.Size())
	case array == nil:
		return nil
	}
	return array.Translate(t.Indexes, Between(0, t.Indexes.Size()))
}

// SplitIDs cuts a list of job ids at a separator, but not within the brackets of 17_[1,5-9:2].
func SplitIDs(text string, at byte) (ids []string) {
	start, bracketed := 0, false
	for i, c := range []byte(text) {
		switch {
		case c == '[' || c == ']':
			bracketed = c == '['
		case c == at && !bracketed:
			ids, start = append(ids, text[start:i]), i+1
		}
	}
	return append(ids, text[start:])
}
