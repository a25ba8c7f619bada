package sched

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// These keep the cost of a pass apart from the size of the backlog.
const (
	// window is how many of a lane's oldest classes compete for its next turn.
	window = 16
	// After thorough refusals, a lane that is refused goes on only with classes that can start.
	thorough = 64
)

// lane is a pass's place in a state.Lane. It hands out each class once.
type lane struct {
	pass          *pass
	tree          *state.Lane
	history       *state.History // of its user; nil if sizes do not count
	queuePriority int32
	sieve         sieve
	wary          bool         // what other lanes found has misled it
	skip          *state.Class // one that has been handed out ahead of its turn

	last   *state.Class // the furthest that has been read
	ended  bool
	offers []offer // up to a window
	best   int     // in offers

	floor  *model.Request  // stands for a part of the lane
	each   [2]model.Amount // its PerTask
	passed state.Size      // the last that the sieve let through in this read
}

type offer struct {
	class *state.Class
	size  int64
}

// sieve says which classes are worth a turn.
type sieve uint8

const (
	every     sieve = iota
	possible        // those that could start on an idle cluster: the first may earn a reservation
	startable       // those that can start now
)

// advance puts the next class in a line, and reports whether there is one.
func (l *lane) advance(next *line) bool {
	for i := range l.offers {
		if i == 0 || l.before(l.offers[i], l.offers[l.best]) {
			l.best = i
		}
	}
	if l.passed = (state.Size{}); !l.ended && (l.sieve == every || len(l.offers) == 0) && l.read(l.tree, l.last == nil) {
		l.ended = true
	}
	if len(l.offers) == 0 {
		return false
	}
	best := l.offers[l.best]
	l.offers = slices.Delete(l.offers, l.best, l.best+1)
	*next = lineOf(best.class, l.queuePriority, best.size)
	return true
}

func (l *lane) before(a, b offer) bool {
	first, second := a.class.Request, b.class.Request
	if first.Priority == second.Priority && first.Rank() == second.Rank() && a.size != b.size {
		if x, y := age(a.class.Since, a.size), age(b.class.Since, b.size); x != y {
			return x < y
		}
	}
	return a.class.Precedes(b.class)
}

// read takes in the classes of a tree that come after the last, until no further
// one could be the best. It reports whether it came to the end. If unread is
// set, all of the tree comes after the last.
func (l *lane) read(t *state.Lane, unread bool) bool {
	switch {
	case t == nil:
		return true
	case !unread && !l.last.Precedes(&t.Class):
		return l.read(t.After, false)
	case unread && !l.admits(t.Least):
		return true
	case !l.read(t.Before, unread) || !l.take(&t.Class) || !l.read(t.After, true):
		return false
	}
	if unread && l.sieve != every && !l.pass.deadEnd(l.tree.Request.UID, 1) {
		l.ended = true
	}
	return !l.ended
}

func (l *lane) take(class *state.Class) bool {
	if class == l.skip || l.sieve != every && !l.admits(state.SizeOf(class.Request)) {
		return true
	}
	next := offer{class: class}
	if len(l.offers) == window || len(l.offers) > 0 && l.before(l.offers[l.best], next) {
		return false
	}
	if l.history != nil {
		next.size = l.pass.size(class.Request, l.history)
	}
	if len(l.offers) == 0 || l.before(next, l.offers[l.best]) {
		l.best = len(l.offers)
	}
	l.offers, l.last = append(l.offers, next), class
	return l.sieve == every
}

// refused narrows the sieve after one of the lane's classes could not start.
func (l *lane) refused(request *model.Request) {
	p := l.pass
	if p.refusals++; p.refusals <= thorough || l.ended && len(l.offers) == 0 {
		return
	}
	was := l.sieve
	l.wary = was == startable
	if l.sieve != startable {
		if l.sieve = possible; p.possible(request) {
			l.sieve = startable
		}
	}
	if l.passed = (state.Size{}); l.sieve == was && !p.deadEnd(request.UID, 1) || !l.admits(l.tree.Least) {
		l.ended, l.offers = true, nil
	}
	l.offers = slices.DeleteFunc(l.offers, func(o offer) bool { return !l.admits(state.SizeOf(o.class.Request)) })
}

// admits reports whether the sieve would let a class of some size through.
func (l *lane) admits(size state.Size) bool {
	size.OpenMem = size.OpenMem && l.pass.view.Format() >= model.Format2 // so that an older log's passes search as they did
	if l.sieve == every || size == l.passed {
		return true
	}
	var admitted bool
	if request := l.sized(size); l.sieve == possible {
		admitted = l.pass.possible(request)
	} else {
		admitted = !l.wary && l.pass.likely(request, size) || l.pass.mayStart(request, size)
	}
	if admitted {
		l.passed = size
	}
	return admitted
}

// sized returns a request like the lane's that fits wherever one of at least that size does.
func (l *lane) sized(size state.Size) *model.Request {
	if l.floor == nil {
		l.floor = new(*l.tree.Request)
	}
	r := l.floor
	// Memory is listed even as 0, or limits would count a cap that a job which names a little does not have.
	l.each = [...]model.Amount{{Name: model.Mem, N: size.TaskMem}, {Name: model.Slots, N: int64(size.Slots)}}
	r.Tasks, r.Limit, r.PerTask = size.Tasks, size.Limit, l.each[:]
	if size.OpenMem {
		r.PerTask = l.each[1:]
	}
	if size.Limit == state.NoLimit {
		r.Limit = 0
	}
	if size.HostMem != r.PerHost.Get(model.Mem) {
		r.PerHost = r.PerHost.With(model.Mem, size.HostMem)
	}
	if r.Hosts == 0 && (r.Varies() || len(r.PerHost) > 0) {
		r.Tasks = r.Group() // smaller tasks may be spread over more hosts, and so count for more in a limit
	}
	return r
}

// oldestOverdue returns the oldest overdue class in a tree, if that is older than
// the one given. It looks at no more than so many that have waited long.
func (p *pass) oldestOverdue(t *state.Lane, oldest *state.Class, looks *int) *state.Class {
	if t == nil || oldest != nil && oldest.Head < t.Oldest || *looks == 0 || p.view.Now.Sub(t.Earliest) <= longWait {
		return oldest
	}
	older, younger := t.Before, t.After
	if younger != nil && younger.Oldest == t.Oldest {
		older, younger = younger, older
	}
	if t.Head != t.Oldest {
		oldest, older = p.oldestOverdue(older, oldest, looks), nil
	}
	if *looks > 0 && (oldest == nil || t.Head < oldest.Head) && p.view.Now.Sub(t.Since) > longWait {
		if *looks--; p.overdue(&t.Class) {
			oldest = &t.Class
		}
	}
	return p.oldestOverdue(younger, p.oldestOverdue(older, oldest, looks), looks)
}
