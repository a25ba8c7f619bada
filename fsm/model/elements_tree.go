package model

import (
	"math"
	"math/bits"
	"slices"
	"sort"
)

// maxFlat is the most ranges that are kept as a list, which every change copies.
const maxFlat = 32

// node is one range of a flat set or, if it has subtrees, the root of a tree.
type node struct {
	From     int32 // its first element
	to       int32 // one past its last
	subtrees *subtrees
}

// subtrees is a set cut in two at its splitPoint.
type subtrees struct {
	low, high     Elements
	count, ranges int32
}

// splitPoint returns the multiple of the highest power of two that lies strictly
// between from and to. It does not depend on the set's history, so sets are cut at the same places.
func splitPoint(from, to int32) int32 {
	shift := bits.Len32(uint32(from^(to-1))) - 1
	return (to - 1) >> shift << shift
}

func (e Elements) tree() *subtrees {
	if len(e) != 1 {
		return nil
	}
	return e[0].subtrees
}

// end returns one past the last element of a set that is not empty.
func (e Elements) end() int32 { return e[len(e)-1].to }

func (e Elements) rangeCount() int32 {
	if tree := e.tree(); tree != nil {
		return tree.ranges
	}
	return int32(len(e))
}

// same reports whether two sets share their memory, which implies that they are equal.
func (e Elements) same(other Elements) bool {
	return len(e) == len(other) && (len(e) == 0 || &e[0] == &other[0])
}

// contains reports whether e is a single range that covers the other set.
func (e Elements) contains(other Elements) bool {
	return e.rangeCount() == 1 && e[0].From <= other[0].From && e.end() >= other.end()
}

// smallestSubtreeFor returns the smallest subtree that has all of e's elements between another set's first and last.
func (e Elements) smallestSubtreeFor(other Elements) Elements {
	from, to := other[0].From, other.end()
	for tree := e.tree(); tree != nil; tree = e.tree() {
		switch {
		case to <= tree.high[0].From:
			e = tree.low
		case from >= tree.low.end():
			e = tree.high
		default:
			return e
		}
	}
	return e
}

// walk yields the stored ranges, of which two may touch at a split point.
func (e Elements) walk(yield func(node) bool) bool {
	if tree := e.tree(); tree != nil {
		return tree.low.walk(yield) && tree.high.walk(yield)
	}
	return !slices.ContainsFunc(e, func(p node) bool { return !yield(p) })
}

func appendRange(parts []node, from, to int32) []node {
	if last := len(parts) - 1; last >= 0 && parts[last].to == from {
		parts[last].to = to
		return parts
	}
	return append(parts, node{From: from, to: to})
}

// treeOf returns a list of ranges as a flat set if it is short enough, and as a tree otherwise.
func treeOf(list Elements) Elements {
	switch {
	case len(list) == 0:
		return nil
	case len(list) <= maxFlat:
		return list
	}
	low, high := list.cut(splitPoint(list[0].From, list.end()))
	detached := func(half Elements) Elements {
		if len(half) <= maxFlat {
			return slices.Clone(half) // so that it does not keep the whole list in memory
		}
		return treeOf(half)
	}
	return join(detached(low), detached(high))
}

// cut divides a set at the split point of a range that covers it. A tree is either already split there, or lies wholly
// on one side.
func (e Elements) cut(at int32) (low, high Elements) {
	switch {
	case e.end() <= at:
		return e, nil
	case e[0].From >= at:
		return nil, e
	case e.tree() != nil:
		return e.tree().low, e.tree().high
	}
	i := sort.Search(len(e), func(i int) bool { return e[i].to > at })
	if e[i].From >= at {
		return e[:i:i], e[i:]
	}
	low, high = slices.Clone(e[:i+1]), slices.Clone(e[i:])
	low[i].to, high[0].From = at, at
	return low, high
}

// join undoes cut.
func join(low, high Elements) Elements {
	if len(low) == 0 {
		return high
	} else if len(high) == 0 {
		return low
	}
	ranges := low.rangeCount() + high.rangeCount()
	if low.end() == high[0].From {
		ranges--
	}
	if ranges > maxFlat {
		both := &struct { // in one allocation
			whole    [1]node
			subtrees subtrees
		}{subtrees: subtrees{low, high, low.Count() + high.Count(), ranges}}
		both.whole[0] = node{low[0].From, high.end(), &both.subtrees}
		return both.whole[:]
	}
	flat := append(make([]node, 0, ranges), low...)
	return append(appendRange(flat, high[0].From, high[0].to), high[1:]...)
}

// membership says which elements of two sets an operation keeps.
type membership uint8

const (
	inFirst membership = 1 << iota // and not in the second
	inSecond
	inBoth
)

func (keep membership) pick(kind membership, e Elements) Elements {
	if keep&kind == 0 || len(e) == 0 {
		return nil
	}
	return e
}

// combine is union, difference and intersection. Where the result equals an operand or a subtree, it shares that memory.
func combine(a, b Elements, keep membership) Elements {
	if len(a) > 0 && len(b) > 0 && keep&inSecond == 0 {
		b = b.smallestSubtreeFor(a) // b's other elements cannot affect the result
	}
	if len(a) > 0 && len(b) > 0 && keep&inFirst == 0 {
		a = a.smallestSubtreeFor(b)
	}
	switch {
	case len(b) == 0:
		return keep.pick(inFirst, a)
	case len(a) == 0:
		return keep.pick(inSecond, b)
	case a.same(b):
		return keep.pick(inBoth, a)
	case keep&inSecond == 0 && (a.end() <= b[0].From || b.end() <= a[0].From):
		return keep.pick(inFirst, a)
	case keep&inSecond == 0 && b.contains(a):
		return keep.pick(inBoth, a)
	case keep == inBoth && a.contains(b), keep == inFirst|inBoth|inSecond && b.contains(a):
		return b
	case keep == inFirst|inBoth|inSecond && a.contains(b):
		return a
	case a.tree() == nil && b.tree() == nil:
		return combineFlat(a, b, keep)
	}
	at := splitPoint(min(a[0].From, b[0].From), max(a.end(), b.end()))
	aLow, aHigh := a.cut(at)
	bLow, bHigh := b.cut(at)
	low, high := combine(aLow, bLow, keep), combine(aHigh, bHigh, keep)
	if low.same(aLow) && high.same(aHigh) {
		return a
	}
	return join(low, high)
}

func combineFlat(first, second Elements, keep membership) Elements {
	var space [2 * maxFlat]node
	out, a, b := space[:0], first, second
	for at := min(a[0].From, b[0].From); len(a)+len(b) > 0; {
		inA, endA := a.membershipAt(at)
		inB, endB := b.membershipAt(at)
		end := min(endA, endB)
		if inA && inB && keep&inBoth != 0 || inA && !inB && keep&inFirst != 0 || inB && !inA && keep&inSecond != 0 {
			out = appendRange(out, at, end)
		}
		if at = end; inA && endA == end {
			a = a[1:]
		}
		if inB && endB == end {
			b = b[1:]
		}
	}
	if slices.Equal(out, []node(first)) {
		return first
	}
	return treeOf(append([]node(nil), out...))
}

// membershipAt reports whether a number is in a flat set's first range, and the next number for which that changes.
func (e Elements) membershipAt(at int32) (in bool, end int32) {
	switch {
	case len(e) == 0:
		return false, math.MaxInt32
	case e[0].From > at:
		return false, e[0].From
	}
	return true, e[0].to
}
