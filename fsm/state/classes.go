package state

import (
	"cmp"
	"iter"

	"xce/fsm/model"
)

// Class is the jobs with one request that wait for nothing but their turn.
// They go in order of id, so a pass looks only at the first.
type Class struct {
	Request *model.Request
	Head    model.JobID
	Since   model.Time // when Head was submitted
	serial  uint64     // differs between replicas, so it decides nothing
}

type readyKey struct {
	class uint64
	job   model.JobID
}

func (k readyKey) compare(o readyKey) int {
	if k.class != o.class {
		return cmp.Compare(k.class, o.class)
	}
	return cmp.Compare(k.job, o.job)
}

// Classes yields every class, by project and then by user.
func (s *State) Classes() iter.Seq[Class] { return s.classes.values() }

// ClassesOf yields the classes of one user in one project.
func (s *State) ClassesOf(user Account) iter.Seq[Class] {
	return func(yield func(Class) bool) {
		for request, class := range s.classes.from(&model.Request{Project: user.Project, User: user.User}) {
			if request.Project != user.Project || request.User != user.User || !yield(class) {
				return
			}
		}
	}
}

// NextInClass returns the class's first job with an id above after, or nil.
func (s *State) NextInClass(class Class, after model.JobID) *model.Job {
	for key := range s.ready.from(readyKey{class.serial, after + 1}) {
		if key.class == class.serial {
			return s.unfinished.get(key.job)
		}
		break
	}
	return nil
}

func isReady(job *model.Job) bool { return job != nil && job.Headroom() > 0 && len(job.Ready()) > 0 }

// reclass moves a job out of and into its class as its record changes.
func (s *State) reclass(old, job *model.Job) {
	was, is := isReady(old), isReady(job)
	if was && is && old.Request == job.Request {
		return
	}
	if was {
		class := s.classes.get(old.Request)
		s.ready.delete(readyKey{class.serial, old.ID})
		if class.Head == old.ID {
			s.leadClass(class, s.NextInClass(class, old.ID))
		}
	}
	if is {
		class, exists := s.classes.find(job.Request)
		if !exists {
			s.lastClass++
			class = Class{Request: job.Request, serial: s.lastClass}
		}
		s.ready.set(readyKey{class.serial, job.ID}, none{})
		if !exists || job.ID < class.Head {
			s.leadClass(class, job)
		}
	}
}

func (s *State) leadClass(class Class, head *model.Job) {
	if head != nil {
		class.Head, class.Since = head.ID, head.Submitted
	}
	s.classes.keep(head != nil, class.Request, class)
}

// ClassOf returns the equal request by which a class is known or, if there is
// no such class, the one that it was given.
func (s *State) ClassOf(request *model.Request) *model.Request {
	if class, exists := s.classes.find(request); exists {
		return class.Request
	}
	return request
}
