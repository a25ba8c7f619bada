package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"xce/fsm/model"
)

// ClassGroup is one user's classes that differ only in priority and in Size, or a
// part of them. It is an immutable search tree, by priority and then by age, in
// which each node knows the least that any class beneath it asks for. If that
// cannot start, none of them can, and a pass skips them all.
//
// It is a treap, whose shape depends only on what it holds. So a search that
// gives up does so at the same place on every replica, restored or not.
type ClassGroup struct {
	Class
	Before, After *ClassGroup
	Least         Size
	Oldest        model.JobID
	Earliest      model.Time // when Oldest was submitted
	TopRank       int32
}

// Size is the parts of a request of which less is never harder to place.
type Size struct {
	Tasks, Slots     int32
	TaskMem, HostMem int64
	Limit            time.Duration // NoLimit for none
	// OpenMem is set if it names no memory and runs on one host. Limits then count
	// its cap, which grows with its size. On several hosts, that may not be so on each.
	OpenMem bool
}

// NoLimit is longer than any time limit.
const NoLimit = time.Duration(1<<63 - 1)

// SizeOf returns a request's size.
func SizeOf(r *model.Request) Size {
	return Size{r.Tasks, int32(r.PerTask.Get(model.Slots)), r.PerTask.Get(model.Mem), r.PerHost.Get(model.Mem), cmp.Or(r.Limit, NoLimit),
		namesNoMem(r) && (r.Hosts == 1 || r.Tasks == 1)}
}

// Min returns the largest size that is within both.
func (a Size) Min(b Size) Size {
	return Size{min(a.Tasks, b.Tasks), min(a.Slots, b.Slots), min(a.TaskMem, b.TaskMem), min(a.HostMem, b.HostMem), min(a.Limit, b.Limit),
		a.OpenMem && b.OpenMem}
}

// ClassGroups yields every group, by project and then by user.
func (s *State) ClassGroups() iter.Seq[*ClassGroup] { return s.classGroups.Values() }

// compareClassGroups orders requests by all that the classes of a group have in common.
func compareClassGroups(a, b *model.Request) int {
	switch {
	case a == b:
		return 0
	case a.Project != b.Project:
		return strings.Compare(a.Project, b.Project)
	case a.User != b.User:
		return strings.Compare(a.User, b.User)
	case a.UID != b.UID:
		return cmp.Compare(a.UID, b.UID)
	}
	return a.CompareKind(b)
}

// Precedes orders the classes of a group.
func (c *Class) Precedes(o *Class) bool {
	switch a, b := c.Request, o.Request; {
	case a.Rank() != b.Rank():
		return a.Rank() > b.Rank()
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	}
	return c.Head < o.Head
}

// height scatters the ids, one to one, so that the tree is as shallow as a random one.
func (c *Class) height() uint64 {
	h := uint64(c.Head) * 0x9e3779b97f4a7c15
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

func newClassGroup(before *ClassGroup, class Class, after *ClassGroup) *ClassGroup {
	l := &ClassGroup{class, before, after, SizeOf(class.Request), class.Head, class.Since, class.Request.Rank()}
	for _, part := range [...]*ClassGroup{before, after} {
		if part != nil {
			l.Least, l.Oldest, l.Earliest = l.Least.Min(part.Least), min(l.Oldest, part.Oldest), min(l.Earliest, part.Earliest)
			l.TopRank = max(l.TopRank, part.TopRank)
		}
	}
	return l
}

func (l *ClassGroup) with(class Class) *ClassGroup {
	switch {
	case l == nil || class.height() > l.height():
		before, after := l.cut(&class)
		return newClassGroup(before, class, after)
	case class.Precedes(&l.Class):
		return newClassGroup(l.Before.with(class), l.Class, l.After)
	}
	return newClassGroup(l.Before, l.Class, l.After.with(class))
}

func (l *ClassGroup) without(class Class) *ClassGroup {
	switch {
	case class.Head == l.Head:
		return l.Before.join(l.After)
	case class.Precedes(&l.Class):
		return newClassGroup(l.Before.without(class), l.Class, l.After)
	}
	return newClassGroup(l.Before, l.Class, l.After.without(class))
}

func (l *ClassGroup) cut(at *Class) (before, after *ClassGroup) {
	switch {
	case l == nil:
		return nil, nil
	case at.Precedes(&l.Class):
		before, after = l.Before.cut(at)
		return before, newClassGroup(after, l.Class, l.After)
	}
	before, after = l.After.cut(at)
	return newClassGroup(l.Before, l.Class, before), after
}

func (l *ClassGroup) join(after *ClassGroup) *ClassGroup {
	switch {
	case l == nil || after == nil:
		return cmp.Or(l, after)
	case l.height() > after.height():
		return newClassGroup(l.Before, l.Class, l.After.join(after))
	}
	return newClassGroup(l.join(after.Before), after.Class, after.After)
}

func (l *ClassGroup) each(yield func(Class) bool) bool {
	return l == nil || l.Before.each(yield) && yield(l.Class) && l.After.each(yield)
}

// sameAs reports whether two trees have one shape, and the same in each node.
func (l *ClassGroup) sameAs(o *ClassGroup) bool {
	if l == nil || o == nil {
		return l == o
	}
	return l.Request.Compare(o.Request) == 0 && l.Head == o.Head && l.Since == o.Since && l.Least == o.Least && l.Oldest == o.Oldest &&
		l.Earliest == o.Earliest && l.TopRank == o.TopRank && l.Before.sameAs(o.Before) && l.After.sameAs(o.After)
}

func (s *State) sameClassGroups(o *State) bool {
	return slices.EqualFunc(slices.Collect(s.ClassGroups()), slices.Collect(o.ClassGroups()), (*ClassGroup).sameAs)
}
