package sched

import (
	"container/heap"

	"xce/fsm/model"
	"xce/fsm/state"
)

// turns hands out lines in order. It is a tree of heaps: projects, the users in
// each, and each user's lines. A start changes its account's standing, so only
// the path to it is put in order again.
type turns struct {
	pass   *pass
	root   contender
	byCost bool
}

// contender is a line or, with its members, an account.
type contender struct {
	place   place
	line    *line
	account state.Account
	history state.History
	members contenders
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
	for class := range p.view.Classes() {
		line := &line{class: class, id: class.Head, since: class.Since}
		if queue := p.view.Policy.Queue(class.Request.Queue); queue != nil {
			line.queuePriority = queue.Priority
		}
		parent := &t.root
		for _, account := range state.AccountsOf(class.Request) {
			if n := len(parent.members); n == 0 || parent.members[n-1].account != account {
				parent.members = append(parent.members, &contender{account: account})
			}
			parent = parent.members[len(parent.members)-1]
		}
		parent.members = append(parent.members, &contender{line: line})
	}
	t.arrange(&t.root)
	return t
}

func (t *turns) arrange(c *contender) {
	if t.byCost && c != &t.root {
		c.history = t.pass.view.History(c.account)
	}
	if t.byCost && c.account.User != "" {
		t.weighLines(c)
	}
	for _, member := range c.members {
		if member.line == nil {
			t.arrange(member)
		}
		t.locate(member)
	}
	heap.Init(&c.members)
}

// weighLines sizes a user's lines, and marks the oldest that is overdue if it is time for another.
func (t *turns) weighLines(user *contender) {
	var oldest *line
	mayJump := t.pass.view.Now.Sub(user.history.Jumped) > overdueEvery
	for _, member := range user.members {
		line := member.line
		line.size = t.pass.size(line.class.Request, &user.history)
		if mayJump && (oldest == nil || line.id < oldest.id) && t.pass.overdue(line) {
			oldest = line
		}
	}
	if oldest != nil {
		oldest.overdue = true
	}
}

func (t *turns) locate(c *contender) {
	if line := c.line; line != nil {
		request := line.class.Request
		c.place = place{line.queuePriority, request.Rank(), line.overdue, request.Priority, 0, line.id}
		if t.byCost {
			c.place.cost = int64(line.since.Add(handicap(line.size)))
		}
		return
	}
	first := c.members[0]
	c.place = first.place
	c.place.ownPriority = 0
	if t.byCost {
		c.place.cost = t.pass.use(c.account, &c.history)
		if first.line != nil {
			c.place.cost += first.line.size
		}
	}
}

func (t *turns) more() bool { return len(t.root.members) > 0 }

func (t *turns) first() *line {
	c := &t.root
	for c.line == nil {
		c = c.members[0]
	}
	c.line.open(t.pass.view)
	return c.line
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
