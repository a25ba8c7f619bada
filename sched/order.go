package sched

import (
	"cmp"
	"container/heap"

	"xce/fsm/model"
	"xce/fsm/state"
)

// turns hands out lines in order. It is a tree of heaps: projects, the users in
// each, and each user's lines. A start changes its account's standing, so only
// the path to it is put in order again.
type turns struct {
	pass *pass
	root contender
}

// contender is a line or, with its members, an account.
type contender struct {
	place   place
	line    *line
	account state.Account
	average int64
	members contenders
}

// place is what contenders are compared by. An account has that of its first
// member, with a cost of its own.
type place struct {
	queuePriority int32
	rank          int32
	ownPriority   int32 // counts among one user's lines only
	cost          int64
	job           model.JobID
}

func (a *place) before(b *place) bool {
	return cmp.Or(cmp.Compare(b.queuePriority, a.queuePriority), cmp.Compare(b.rank, a.rank),
		cmp.Compare(b.ownPriority, a.ownPriority), cmp.Compare(a.cost, b.cost), cmp.Compare(a.job, b.job)) < 0
}

func (p *pass) order() *turns {
	t := &turns{pass: p}
	for class := range p.view.Classes() {
		line := &line{class: class, id: class.Head, since: class.Since}
		if queue := p.view.Policy.Queue(class.Request.Queue); queue != nil {
			line.queuePriority = queue.Priority
		}
		parent := &t.root
		for _, account := range state.AccountsOf(class.Request) {
			if n := len(parent.members); n == 0 || parent.members[n-1].account != account {
				parent.members = append(parent.members, &contender{account: account, average: p.view.History(account).Average})
			}
			parent = parent.members[len(parent.members)-1]
		}
		parent.members = append(parent.members, &contender{line: line})
	}
	t.arrange(&t.root)
	return t
}

func (t *turns) arrange(c *contender) {
	for _, member := range c.members {
		t.arrange(member)
		t.locate(member)
	}
	heap.Init(&c.members)
}

func (t *turns) locate(c *contender) {
	if line := c.line; line != nil {
		request := line.class.Request
		c.place = place{queuePriority: line.queuePriority, rank: request.Rank(), ownPriority: request.Priority, job: line.id}
		return
	}
	c.place = c.members[0].place
	c.place.ownPriority = 0
	if policy := t.pass.view.Policy; policy.Scheduler.Policy == model.PolicyDefault {
		weight := policy.Shares.Projects.Get(c.account.Project)
		if c.account.User != "" {
			weight = policy.Shares.Users.Get(c.account.User)
		}
		c.place.cost = (t.pass.ledger.Holding(c.account) + c.average) / max(weight, 1)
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
