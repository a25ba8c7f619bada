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
	history          *state.History // the user's; nil if predicted costs do not affect the order
	queuePriority    int32
	filter           filter
	ignoreRecentFits bool         // probablyStarts has been wrong for this group
	skip             *state.Class // an overdue class, which has a cursor of its own

	last      *state.Class // the last class that has been scanned
	ended     bool
	lookahead []costedClass // at most maxLookahead
	best      int           // an index into lookahead

	probe        *model.Request  // a made-up request with the smallest size in a subtree; reused to save allocations
	probePerTask [2]model.Amount // backs probe.PerTask
	lastPassed   state.Size      // the last size that passed the filter in this scan
}

type costedClass struct {
	class *state.Class
	cost  int64 // see predictedCost
}

// filter says which classes a groupCursor yields.
type filter uint8

const (
	allClasses    filter = iota
	possibleOnly         // those that could start on an idle cluster, since one of them may get a backfill reservation
	startableOnly        // those that can start now
)

// advance points a classCursor at the group's next class, and reports whether there is one.
func (g *groupCursor) advance(next *classCursor) bool {
	for i := range g.lookahead {
		if i == 0 || g.before(g.lookahead[i], g.lookahead[g.best]) {
			g.best = i
		}
	}
	if g.lastPassed = (state.Size{}); !g.ended && (g.filter == allClasses || len(g.lookahead) == 0) && g.scan(g.tree, g.last == nil) {
		g.ended = true
	}
	if len(g.lookahead) == 0 {
		return false
	}
	best := g.lookahead[g.best]
	g.lookahead = slices.Delete(g.lookahead, g.best, g.best+1)
	*next = newClassCursor(best.class, g.queuePriority, best.cost)
	return true
}

func (g *groupCursor) before(a, b costedClass) bool {
	first, second := a.class.Request, b.class.Request
	if first.Priority == second.Priority && first.GlobalPriority() == second.GlobalPriority() && a.cost != b.cost {
		if x, y := effectiveSubmitTime(a.class.Since, a.cost), effectiveSubmitTime(b.class.Since, b.cost); x != y {
			return x < y
		}
	}
	return a.class.Precedes(b.class)
}

// scan adds a tree's classes after g.last to the lookahead, until no later one could be the best. It reports whether it
// reached the end. allUnscanned says that the whole tree comes after g.last.
func (g *groupCursor) scan(t *state.ClassGroup, allUnscanned bool) bool {
	switch {
	case t == nil:
		return true
	case !allUnscanned && !g.last.Precedes(&t.Class):
		return g.scan(t.After, false)
	case allUnscanned && !g.passesFilter(t.Least):
		return true
	case !g.scan(t.Before, allUnscanned) || !g.consider(&t.Class) || !g.scan(t.After, true):
		return false
	}
	if allUnscanned && g.filter != allClasses && !g.pass.countFailedSearch(g.tree.Request.UID, 1) {
		g.ended = true
	}
	return !g.ended
}

// consider adds a class to the lookahead if it passes the filter, and reports whether the scan should go on.
func (g *groupCursor) consider(class *state.Class) bool {
	if class == g.skip || g.filter != allClasses && !g.passesFilter(state.SizeOf(class.Request)) {
		return true
	}
	next := costedClass{class: class}
	if len(g.lookahead) == maxLookahead || len(g.lookahead) > 0 && g.before(g.lookahead[g.best], next) {
		return false
	}
	if g.history != nil {
		next.cost = g.pass.predictedCost(class.Request, g.history)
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
	if g.lastPassed = (state.Size{}); g.filter == was && !p.countFailedSearch(request.UID, 1) || !g.passesFilter(g.tree.Least) {
		g.ended, g.lookahead = true, nil
	}
	g.lookahead = slices.DeleteFunc(g.lookahead, func(o costedClass) bool { return !g.passesFilter(state.SizeOf(o.class.Request)) })
}

// passesFilter reports whether a class of the given size passes the filter.
func (g *groupCursor) passesFilter(size state.Size) bool {
	size.MemUnspecified = size.MemUnspecified && g.pass.view.Format() >= model.Format2 // so that passes recorded in an older format replay unchanged
	if g.filter == allClasses || size == g.lastPassed {
		return true
	}
	var passes bool
	if request := g.probeOfSize(size); g.filter == possibleOnly {
		passes = g.pass.fitsIdleCluster(request)
	} else {
		passes = !g.ignoreRecentFits && g.pass.probablyStarts(request, size) || g.pass.mayStart(request, size)
	}
	if passes {
		g.lastPassed = size
	}
	return passes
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
	if size.MemUnspecified {
		r.PerTask = g.probePerTask[1:]
	}
	if size.Limit == state.NoLimit {
		r.Limit = 0
	}
	if size.HostMem != r.PerHost.Get(model.Mem) {
		r.PerHost = r.PerHost.With(model.Mem, size.HostMem)
	}
	if r.Hosts == 0 && (r.DependsOnHost() || len(r.PerHost) > 0) {
		r.Tasks = r.TaskGroupSize() // smaller tasks may be spread over more hosts, and so use more of a limit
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

// A failed search is the scan of a subtree whose smallest size could start, though none of its classes can. Each user
// has a budget of them. Once that is spent, each of the user's groups stops at its first failed search.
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
