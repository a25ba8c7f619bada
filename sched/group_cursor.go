package sched

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
)

// These make the cost of a pass independent of the size of the backlog.
const (
	// maxLookahead is how many of a group's oldest classes are compared to choose its next class.
	maxLookahead = 16
	// Once this many classes have failed to start in a pass, a further failure turns on its group's filter.
	failuresBeforeFilter = 64
)

// groupCursor iterates over a class group: one user's classes that differ only in size and priority. It yields each class once.
type groupCursor struct {
	pass             *pass
	tree             *state.ClassGroup
	history          *state.History // the user's; nil if sizes do not affect the order
	queuePriority    int32
	filter           filter
	ignoreRecentFits bool         // probablyStarts has been wrong for this group
	skip             *state.Class // an overdue class, which has a cursor of its own

	last      *state.Class // the last class that has been scanned
	ended     bool
	lookahead []sizedClass // at most maxLookahead
	best      int          // an index into lookahead

	probe        *model.Request  // a reused request with the smallest size of a subtree
	probePerTask [2]model.Amount // backs probe.PerTask
	lastAdmitted state.Size      // the last size that the filter admitted in this scan
}

type sizedClass struct {
	class *state.Class
	size  int64 // its predicted cost, from pass.size; not a state.Size
}

// filter says which classes a groupCursor yields.
type filter uint8

const (
	allClasses    filter = iota
	possibleOnly         // those that could start on an idle cluster: the first may get a backfill reservation
	startableOnly        // those that can start now
)

// advance points a classCursor at the group's next class, and reports whether there is one.
func (g *groupCursor) advance(next *classCursor) bool {
	for i := range g.lookahead {
		if i == 0 || g.before(g.lookahead[i], g.lookahead[g.best]) {
			g.best = i
		}
	}
	if g.lastAdmitted = (state.Size{}); !g.ended && (g.filter == allClasses || len(g.lookahead) == 0) && g.scan(g.tree, g.last == nil) {
		g.ended = true
	}
	if len(g.lookahead) == 0 {
		return false
	}
	best := g.lookahead[g.best]
	g.lookahead = slices.Delete(g.lookahead, g.best, g.best+1)
	*next = newClassCursor(best.class, g.queuePriority, best.size)
	return true
}

func (g *groupCursor) before(a, b sizedClass) bool {
	first, second := a.class.Request, b.class.Request
	if first.Priority == second.Priority && first.Rank() == second.Rank() && a.size != b.size {
		if x, y := effectiveSubmitTime(a.class.Since, a.size), effectiveSubmitTime(b.class.Since, b.size); x != y {
			return x < y
		}
	}
	return a.class.Precedes(b.class)
}

// scan adds to the lookahead the classes of a tree that come after g.last, until no further one could be the best.
// It reports whether it reached the end. If unread is set, the whole tree comes after g.last.
func (g *groupCursor) scan(t *state.ClassGroup, unread bool) bool {
	switch {
	case t == nil:
		return true
	case !unread && !g.last.Precedes(&t.Class):
		return g.scan(t.After, false)
	case unread && !g.admits(t.Least):
		return true
	case !g.scan(t.Before, unread) || !g.take(&t.Class) || !g.scan(t.After, true):
		return false
	}
	if unread && g.filter != allClasses && !g.pass.countFailedSearch(g.tree.Request.UID, 1) {
		g.ended = true
	}
	return !g.ended
}

// take adds a class to the lookahead if it passes the filter, and reports whether the scan should go on.
func (g *groupCursor) take(class *state.Class) bool {
	if class == g.skip || g.filter != allClasses && !g.admits(state.SizeOf(class.Request)) {
		return true
	}
	next := sizedClass{class: class}
	if len(g.lookahead) == maxLookahead || len(g.lookahead) > 0 && g.before(g.lookahead[g.best], next) {
		return false
	}
	if g.history != nil {
		next.size = g.pass.size(class.Request, g.history)
	}
	if len(g.lookahead) == 0 || g.before(next, g.lookahead[g.best]) {
		g.best = len(g.lookahead)
	}
	g.lookahead, g.last = append(g.lookahead, next), class
	return g.filter == allClasses
}

// narrowFilter narrows the filter after one of the group's classes could not start.
func (g *groupCursor) narrowFilter(request *model.Request) {
	p := g.pass
	if p.failedClasses++; p.failedClasses <= failuresBeforeFilter || g.ended && len(g.lookahead) == 0 {
		return
	}
	was := g.filter
	g.ignoreRecentFits = was == startableOnly
	if g.filter != startableOnly {
		if g.filter = possibleOnly; p.fitsIdleCluster(request) {
			g.filter = startableOnly
		}
	}
	if g.lastAdmitted = (state.Size{}); g.filter == was && !p.countFailedSearch(request.UID, 1) || !g.admits(g.tree.Least) {
		g.ended, g.lookahead = true, nil
	}
	g.lookahead = slices.DeleteFunc(g.lookahead, func(o sizedClass) bool { return !g.admits(state.SizeOf(o.class.Request)) })
}

// admits reports whether a class of some size passes the filter.
func (g *groupCursor) admits(size state.Size) bool {
	size.OpenMem = size.OpenMem && g.pass.view.Format() >= model.Format2 // so that passes recorded in an older format replay unchanged
	if g.filter == allClasses || size == g.lastAdmitted {
		return true
	}
	var admitted bool
	if request := g.probeOfSize(size); g.filter == possibleOnly {
		admitted = g.pass.fitsIdleCluster(request)
	} else {
		admitted = !g.ignoreRecentFits && g.pass.probablyStarts(request, size) || g.pass.mayStart(request, size)
	}
	if admitted {
		g.lastAdmitted = size
	}
	return admitted
}

// probeOfSize returns a request of the group's kind that fits wherever one of at least the given size does.
func (g *groupCursor) probeOfSize(size state.Size) *model.Request {
	if g.probe == nil {
		g.probe = new(*g.tree.Request)
	}
	r := g.probe
	// Memory is listed even if it is 0. Otherwise limits would charge the probe the default cap for jobs
	// that name no memory, which may be more than the group's jobs ask for.
	g.probePerTask = [...]model.Amount{{Name: model.Mem, N: size.TaskMem}, {Name: model.Slots, N: int64(size.Slots)}}
	r.Tasks, r.Limit, r.PerTask = size.Tasks, size.Limit, g.probePerTask[:]
	if size.OpenMem {
		r.PerTask = g.probePerTask[1:]
	}
	if size.Limit == state.NoLimit {
		r.Limit = 0
	}
	if size.HostMem != r.PerHost.Get(model.Mem) {
		r.PerHost = r.PerHost.With(model.Mem, size.HostMem)
	}
	if r.Hosts == 0 && (r.Varies() || len(r.PerHost) > 0) {
		r.Tasks = r.Group() // smaller tasks may be spread over more hosts, and so use more of a limit
	}
	return r
}

// oldestOverdue returns the oldest overdue class in a tree, if that is older than
// the one given. It checks at most *budget classes that have waited longer than longWait.
func (p *pass) oldestOverdue(t *state.ClassGroup, oldest *state.Class, budget *int) *state.Class {
	if t == nil || oldest != nil && oldest.Head < t.Oldest || *budget == 0 || p.view.Now.Sub(t.Earliest) <= longWait {
		return oldest
	}
	older, younger := t.Before, t.After
	if younger != nil && younger.Oldest == t.Oldest {
		older, younger = younger, older
	}
	if t.Head != t.Oldest {
		oldest, older = p.oldestOverdue(older, oldest, budget), nil
	}
	if *budget > 0 && (oldest == nil || t.Head < oldest.Head) && p.view.Now.Sub(t.Since) > longWait {
		if *budget--; p.overdue(&t.Class) {
			oldest = &t.Class
		}
	}
	return p.oldestOverdue(younger, p.oldestOverdue(older, oldest, budget), budget)
}

// A failed search is a subtree of a class group whose smallest size can start, though none of its classes can.
// When a user's budget of them is spent, each of the user's groups stops at its first failed search.
const (
	maxFailedSearches      = 1000
	failedSearchesPerStart = 16
	failedPreemptionCost   = 100 // how many failed searches a fruitless search for victims counts as
)

// failedSearches counts the failed searches of one pass.
type failedSearches struct {
	total  int
	byUser map[uint32]int // with an entry for every user who waits
}

// countFailedSearch adds to a user's count, and reports whether that user's search may go on. Each user has an
// equal part of the budget whatever the others have spent, so that one user's backlog cannot make the pass skip another's jobs.
func (p *pass) countFailedSearch(uid uint32, count int) bool {
	spent := &p.failedSearches
	if spent.byUser == nil {
		spent.byUser = map[uint32]int{}
		for _, group := range p.groups {
			spent.byUser[group.Request.UID] = 0
		}
	}
	spent.total += count
	spent.byUser[uid] += count
	return spent.total <= maxFailedSearches+failedSearchesPerStart*len(p.plan.Start) || spent.byUser[uid] <= maxFailedSearches/len(spent.byUser)
}
