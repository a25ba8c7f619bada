package sched

import (
	"xce/fsm/model"
	"xce/fsm/state"
)

// line is a pass's place in one class: by job, and then by element.
type line struct {
	class         *state.Class
	queuePriority int32
	size          int64
	overdue       bool // its first element only

	id       model.JobID
	since    model.Time
	job      *model.Job // nil until the line has had a turn
	ready    model.Elements
	elem     int32
	headroom int32
}

func lineOf(class *state.Class, queuePriority int32, size int64) line {
	return line{class: class, queuePriority: queuePriority, size: size, id: class.Head, since: class.Since}
}

func (l *line) ref() model.Ref { return model.Ref{Job: l.id, Elem: l.elem} }

// open looks up the first job, which a line that never gets a turn does not pay for.
func (l *line) open(view *state.State) {
	if l.job == nil {
		l.moveTo(view.Job(l.id))
	}
}

func (l *line) moveTo(job *model.Job) {
	l.id, l.since, l.job = job.ID, job.Submitted, job
	l.ready, l.headroom = job.Ready(), job.Headroom()
	l.elem = l.ready[0].From
}

// moveUp goes on to the next element, and reports whether there is one.
func (l *line) moveUp(view *state.State) bool {
	l.overdue = false
	if next, more := l.ready.Next(l.elem + 1); more && l.headroom > 1 {
		l.elem, l.headroom = next, l.headroom-1
		return true
	}
	job := view.NextInClass(*l.class, l.id)
	if job != nil {
		l.moveTo(job)
	}
	return job != nil
}
