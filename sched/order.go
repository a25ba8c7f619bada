package sched

import (
	"container/heap"
	"slices"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state"
)

// turns hands out lines in order. It is a tree of heaps: projects, the users in
// each, and each user's lines. A start changes its account's standing, so only
// the path to it is put in order again. Most users get no turn in most passes,
// so a user's lines are kept only from the first.
type turns struct {
	pass    *pass
	root    contender
	byCost  bool
	scratch [window]offer
}

// order ranks the users of the open lanes.
func (p *pass) order() *turns {
	t := &turns{pass: p, root: contender{standing: &standing{}}, byCost: p.view.Policy.Scheduler.Policy == model.PolicyDefault}
	users := make([]contender, len(p.lanes))
	for lanes := p.lanesByAccount(); len(lanes) > 0; users = users[1:] {
		n := 1
		for n < len(lanes) && p.compareAccounts(lanes[0], lanes[n]) == 0 {
			n++
		}
		users[0].lanes, lanes = lanes[:n], lanes[n:]
		t.enter(&users[0])
	}
	for _, project := range t.root.members {
		heap.Init(&project.members)
		t.refine(project)
		t.locate(project)
	}
	heap.Init(&t.root.members)
	return t
}

// lanesByAccount sorts the open lanes by project and user. They already are, unless some project is not listed.
func (p *pass) lanesByAccount() []*state.Lane {
	if slices.IsSortedFunc(p.lanes, p.compareAccounts) {
		return p.lanes
	}
	return slices.SortedStableFunc(slices.Values(p.lanes), p.compareAccounts)
}

func (p *pass) compareAccounts(a, b *state.Lane) int {
	if x, y := a.Request.Project, b.Request.Project; x != y {
		if order := strings.Compare(p.view.ShareProject(x), p.view.ShareProject(y)); order != 0 {
			return order
		}
	}
	return strings.Compare(a.Request.User, b.Request.User)
}

// enter adds a user, at the best place that the tops of their lanes allow.
func (t *turns) enter(user *contender) {
	accounts := t.pass.view.AccountsOf(user.lanes[0].Request)
	if n := len(t.root.members); n == 0 || t.root.members[n-1].account != accounts[0] {
		t.root.members = append(t.root.members, &contender{standing: new(t.standingOf(accounts[0]))})
	}
	project := t.root.members[len(t.root.members)-1]
	project.members = append(project.members, user)
	for i, tree := range user.lanes {
		if t.byCost && t.pass.view.Now.Sub(tree.Earliest) > longWait { // it may hold a jumper
			t.weigh(user)
			return
		}
		next := place{queuePriority: t.pass.view.Policy.Queue(tree.Request.Queue).Priority, rank: tree.TopRank, job: tree.Oldest}
		if i == 0 || next.before(&user.place) {
			user.place = next
		}
	}
	user.place.cost = t.standingOf(accounts[1]).use
}

// refine weighs a project's users until the first is surely first.
func (t *turns) refine(project *contender) {
	for len(project.members) > 0 && project.members[0].standing == nil {
		t.weigh(project.members[0])
		heap.Fix(&project.members, 0)
	}
}

// weigh gives a user the place of the best of their lines.
func (t *turns) weigh(user *contender) {
	user.standing = new(t.standingOf(t.pass.view.AccountsOf(user.lanes[0].Request)[1]))
	best, found := t.jumper(user)
	for _, tree := range user.lanes {
		var next line
		l := t.laneOf(user, tree)
		l.offers = t.scratch[:0]
		l.advance(&next)
		if a := t.placeOf(&next); !found {
			best, found = next, true
		} else if b := t.placeOf(&best); a.before(&b) {
			best = next
		}
	}
	t.offer(user, t.placeOf(&best), best.size)
}

func (t *turns) standingOf(account state.Account) standing {
	if !t.byCost {
		return standing{account: account}
	}
	history, holding := t.pass.view.Standing(account)
	return standing{account: account, history: history, use: t.pass.use(account, &history, holding)}
}

func (t *turns) laneOf(user *contender, tree *state.Lane) lane {
	l := lane{pass: t.pass, tree: tree, queuePriority: t.pass.view.Policy.Queue(tree.Request.Queue).Priority}
	if t.byCost {
		l.history = &user.history
	}
	return l
}

// jumper returns the line of a user's oldest overdue job, if it is time for another.
func (t *turns) jumper(user *contender) (line, bool) {
	p := t.pass
	if !t.byCost || p.view.Now.Sub(user.history.Jumped) <= overdueEvery {
		return line{}, false
	}
	var oldest *state.Class
	for _, tree := range user.lanes {
		looks := window
		oldest = p.oldestOverdue(tree, oldest, &looks)
	}
	if oldest == nil {
		return line{}, false
	}
	jumper := lineOf(oldest, p.view.Policy.Queue(oldest.Request.Queue).Priority, p.size(oldest.Request, &user.history))
	jumper.overdue = true
	return jumper, true
}

// unfold gives a user the first line of each of their lanes.
func (t *turns) unfold(user *contender) {
	jumper, jumps := t.jumper(user)
	if jumps {
		user.members = append(user.members, t.contenderOf(jumper))
	}
	for _, tree := range user.lanes {
		l := t.laneOf(user, tree)
		var first line
		if l.skip = jumper.class; l.advance(&first) {
			c := t.contenderOf(first)
			c.lane, user.members = &l, append(user.members, c)
		}
	}
	user.lanes = nil
	heap.Init(&user.members)
}

func (t *turns) contenderOf(line line) *contender {
	return &contender{place: t.placeOf(&line), line: &line}
}

func (t *turns) placeOf(line *line) place {
	request := line.class.Request
	place := place{line.queuePriority, request.Rank(), line.overdue, request.Priority, 0, line.id}
	if t.byCost {
		place.cost = int64(age(line.since, line.size))
	}
	return place
}

// offer places an account by its first member's place and, for a user, that job's size.
func (t *turns) offer(c *contender, first place, size int64) {
	c.place = first
	c.place.ownPriority = 0
	if t.byCost {
		c.place.cost = c.use + size
	}
}

// locate places an account.
func (t *turns) locate(c *contender) {
	if first := c.members[0]; first.line != nil {
		t.offer(c, first.place, first.line.size)
	} else {
		t.offer(c, first.place, 0)
	}
}

func (t *turns) more() bool { return len(t.root.members) > 0 }

// queuePriority is that of the first line.
func (t *turns) queuePriority() int32 { return t.root.members[0].place.queuePriority }

func (t *turns) first() *line {
	user := t.root.members[0].members[0]
	if user.lanes != nil {
		t.unfold(user)
	}
	return user.members[0].line
}

// next ends the first line's turn. Unless it was served, it gets no other.
func (t *turns) next(served bool) {
	project := t.root.members[0]
	user := project.members[0]
	c := user.members[0]
	stays := served && c.line.moveUp(t.pass.view)
	var regular *contender
	if c.lane != nil {
		if stays {
			regular = t.contenderOf(*c.line)
		} else if !served {
			c.lane.refused(c.line.class.Request)
		}
		stays = c.lane.advance(c.line)
	}
	c.place = t.placeOf(c.line)
	if user.members.settle(stays); regular != nil {
		heap.Push(&user.members, regular)
	}
	t.step(project, served)
	t.refine(project)
	t.step(&t.root, served)
}

// step puts an account's members in order again, after the first has had a turn.
func (t *turns) step(c *contender, served bool) {
	first := c.members[0]
	if len(first.members) > 0 {
		if t.byCost && (served || t.pass.reheld) {
			first.use = t.pass.use(first.account, &first.history, t.pass.ledger.Holding(first.account))
		}
		t.locate(first)
	}
	c.members.settle(len(first.members) > 0)
}
