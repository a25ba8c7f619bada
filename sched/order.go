package sched

import (
	"container/heap"

	"xce/fsm/model"
	"xce/fsm/state"
)

// turns hands out lines in order. It is a tree of heaps: projects, the users in
// each, and each user's lines. A start changes its account's standing, so only
// the path to it is put in order again. Most users get no turn in most passes,
// so a user's lines are kept only from the first.
type turns struct {
	pass   *pass
	root   contender
	byCost bool
}

// contender is a line or, with its members, an account.
type contender struct {
	place   place
	line    *line
	members contenders
	account state.Account
	history state.History
}

// place is what contenders are compared by, field after field. An account has
// that of its first member, with a cost of its own.
type place struct {
	queuePriority int32
	rank          int32
	overdue       bool
	ownPriority   int32 // counts among one user's lines only
	cost          int64 // see cost.go; 0 under the other policies
	job           model.JobID
}

func (a *place) before(b *place) bool {
	switch {
	case a.queuePriority != b.queuePriority:
		return a.queuePriority > b.queuePriority
	case a.rank != b.rank:
		return a.rank > b.rank
	case a.overdue != b.overdue:
		return a.overdue
	case a.ownPriority != b.ownPriority:
		return a.ownPriority > b.ownPriority
	case a.cost != b.cost && !a.overdue:
		return a.cost < b.cost
	}
	return a.job < b.job
}

func (p *pass) order() *turns {
	t := &turns{pass: p, byCost: p.view.Policy.Scheduler.Policy == model.PolicyDefault}
	lines := make([]line, 0, 32) // of one user
	for class := range p.view.Classes() {
		if len(lines) > 0 && (class.Request.User != lines[0].class.Request.User || class.Request.Project != lines[0].class.Request.Project) {
			t.enter(lines)
			lines = lines[:0]
		}
		lines = append(lines, line{class: class})
	}
	if len(lines) > 0 {
		t.enter(lines)
	}
	for _, project := range t.root.members {
		heap.Init(&project.members)
		t.locate(project)
	}
	heap.Init(&t.root.members)
	return t
}

// enter adds a user, at the place that the best of their lines gives them.
func (t *turns) enter(lines []line) {
	accounts := state.AccountsOf(lines[0].class.Request)
	if n := len(t.root.members); n == 0 || t.root.members[n-1].account != accounts[0] {
		t.root.members = append(t.root.members, t.contenderFor(accounts[0]))
	}
	project, user := t.root.members[len(t.root.members)-1], t.contenderFor(accounts[1])
	project.members = append(project.members, user)
	t.weigh(user, lines)
	best, size := t.placeOf(&lines[0]), lines[0].size
	for i := 1; i < len(lines); i++ {
		if place := t.placeOf(&lines[i]); place.before(&best) {
			best, size = place, lines[i].size
		}
	}
	t.offer(user, best, size)
}

func (t *turns) contenderFor(account state.Account) *contender {
	c := &contender{account: account}
	if t.byCost {
		c.history = t.pass.view.History(account)
	}
	return c
}

// weigh fills in a user's lines, and marks the oldest that is overdue if it is time for another.
func (t *turns) weigh(user *contender, lines []line) {
	var oldest *line
	view := t.pass.view
	mayJump := view.Now.Sub(user.history.Jumped) > overdueEvery
	for i := range lines {
		line := &lines[i]
		line.id, line.since = line.class.Head, line.class.Since
		if queue := view.Policy.Queue(line.class.Request.Queue); queue != nil {
			line.queuePriority = queue.Priority
		}
		if t.byCost {
			line.size = t.pass.size(line.class.Request, &user.history)
			if mayJump && (oldest == nil || line.id < oldest.id) && t.pass.overdue(line) {
				oldest = line
			}
		}
	}
	if oldest != nil {
		oldest.overdue = true
	}
}

// unfold gives a user their lines.
func (t *turns) unfold(user *contender) {
	var lines []line
	for class := range t.pass.view.ClassesOf(user.account) {
		lines = append(lines, line{class: class})
	}
	t.weigh(user, lines)
	members := make([]contender, len(lines))
	user.members = make(contenders, len(lines))
	for i := range lines {
		members[i] = contender{place: t.placeOf(&lines[i]), line: &lines[i]}
		user.members[i] = &members[i]
	}
	heap.Init(&user.members)
}

func (t *turns) placeOf(line *line) place {
	request := line.class.Request
	place := place{line.queuePriority, request.Rank(), line.overdue, request.Priority, 0, line.id}
	if t.byCost {
		place.cost = int64(line.since.Add(handicap(line.size)))
	}
	return place
}

// offer places an account by its first member's place and, for a user, that job's size.
func (t *turns) offer(c *contender, first place, size int64) {
	c.place = first
	c.place.ownPriority = 0
	if t.byCost {
		c.place.cost = t.pass.use(c.account, &c.history) + size
	}
}

func (t *turns) locate(c *contender) {
	switch {
	case c.line != nil:
		c.place = t.placeOf(c.line)
	case c.members[0].line != nil:
		t.offer(c, c.members[0].place, c.members[0].line.size)
	default:
		t.offer(c, c.members[0].place, 0)
	}
}

func (t *turns) more() bool { return len(t.root.members) > 0 }

func (t *turns) first() *line {
	user := t.root.members[0].members[0]
	if user.members == nil {
		t.unfold(user)
	}
	return user.members[0].line
}

// next ends the first line's turn. Unless it was served, it gets no other.
func (t *turns) next(served bool) { t.step(&t.root, served && t.first().moveUp(t.pass.view)) }

func (t *turns) step(c *contender, stays bool) {
	first := c.members[0]
	if first.line == nil {
		t.step(first, stays)
		stays = len(first.members) > 0
	}
	if stays {
		t.locate(first)
		heap.Fix(&c.members, 0)
	} else {
		heap.Pop(&c.members)
	}
}

type contenders []*contender

func (h contenders) Len() int           { return len(h) }
func (h contenders) Less(i, j int) bool { return h[i].place.before(&h[j].place) }
func (h contenders) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *contenders) Push(c any)        { *h = append(*h, c.(*contender)) }

func (h *contenders) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
