package model

import (
	"fmt"
	"iter"
	"slices"
	"sort"
)

// Elements is an immutable set of a job's element numbers. The empty set is nil.
//
// Up to maxFlat ranges are a sorted list, so an array of a million is one range.
// More make a tree, which shares with the set that it was made from all that did not
// change. So an operation costs in proportion to its smaller operand, or to
// how much the two differ. A set has only one form, however it came about.
//
// Walk one with Ranges. Tag an optional field omitzero, since omitempty does not apply to it.
type Elements []part

// Range is the element numbers from From up to, but not including, To.
type Range struct {
	_        struct{} `cbor:",toarray"`
	From, To int32
}

// Between returns the elements from from up to, but not including, to.
func Between(from, to int32) Elements {
	if from = max(from, 0); from >= to {
		return nil
	}
	return Elements{{From: from, to: to}}
}

// Only returns the set of one element.
func Only(elem int32) Elements { return Between(elem, elem+1) }

// Count returns the size of the set.
func (e Elements) Count() (n int32) {
	if tree := e.tree(); tree != nil {
		return tree.count
	}
	for _, p := range e {
		n += p.to - p.From
	}
	return n
}

// Has reports whether elem is in the set.
func (e Elements) Has(elem int32) bool {
	next, some := e.Next(elem)
	return some && next == elem
}

// Next returns the first element at or after elem.
func (e Elements) Next(elem int32) (int32, bool) {
	p, some := e.firstPast(elem)
	if !some {
		return 0, false
	}
	return max(p.From, elem), true
}

// NextAbsent returns the first number at or after elem that is not in the set.
func (e Elements) NextAbsent(elem int32) int32 {
	for p, some := e.firstPast(elem); some && p.From <= elem; p, some = e.firstPast(elem) {
		elem = p.to
	}
	return elem
}

// firstPast returns the first stored range that ends after elem.
func (e Elements) firstPast(elem int32) (part, bool) {
	for tree := e.tree(); tree != nil; tree = e.tree() {
		if e = tree.low; e.end() <= elem {
			e = tree.high
		}
	}
	if i := sort.Search(len(e), func(i int) bool { return e[i].to > elem }); i < len(e) {
		return e[i], true
	}
	return part{}, false
}

// Ranges yields the set's ranges in order. They neither touch nor overlap.
func (e Elements) Ranges() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		if len(e) == 0 {
			return
		}
		open := Range{From: e[0].From, To: e[0].From}
		going := e.walk(func(p part) bool {
			if p.From > open.To {
				if !yield(open) {
					return false
				}
				open.From = p.From
			}
			open.To = p.to
			return true
		})
		if going {
			yield(open)
		}
	}
}

// All yields the elements in order.
func (e Elements) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for r := range e.Ranges() {
			for elem := r.From; elem < r.To; elem++ {
				if !yield(elem) {
					return
				}
			}
		}
	}
}

// Append adds a range that starts no earlier than the last one. It may write
// to e, so it is for building a set from nil, before it is shared.
func (e Elements) Append(from, to int32) Elements {
	if len(e) > 0 {
		from = max(from, e.end())
	}
	switch tree := e.tree(); {
	case from >= to:
		return e
	case tree == nil:
		return treeOf(appendPart(e, from, to))
	case splitPoint(e[0].From, to) != splitPoint(e[0].From, e.end()):
		return e.Union(Between(from, to))
	default:
		if from > e.end() {
			tree.ranges++
		}
		tree.high, tree.count, e[0].to = tree.high.Append(from, to), tree.count+to-from, to
		return e
	}
}

// Union returns the elements that are in either set.
func (e Elements) Union(other Elements) Elements { return combine(e, other, inFirst|inBoth|inSecond) }

// Without returns the elements that are not in other.
func (e Elements) Without(other Elements) Elements { return combine(e, other, inFirst) }

// Intersect returns the elements that are in both sets.
func (e Elements) Intersect(other Elements) Elements { return combine(e, other, inBoth) }

// differing returns the elements that are in only one of the sets.
func (e Elements) differing(other Elements) Elements { return combine(e, other, inFirst|inSecond) }

// Equal reports whether two sets have the same elements.
func (e Elements) Equal(other Elements) bool { return len(e.differing(other)) == 0 }

func (e Elements) String() string {
	var text []string
	for r := range e.Ranges() {
		text = append(text, fmt.Sprintf("%d-%d", r.From, r.To-1))
	}
	return fmt.Sprint(text)
}

// MarshalCBOR writes the list of ranges.
func (e Elements) MarshalCBOR() ([]byte, error) {
	return Encoding().Marshal(slices.Collect(e.Ranges()))
}

// UnmarshalCBOR undoes MarshalCBOR.
func (e *Elements) UnmarshalCBOR(data []byte) error {
	var ranges []Range
	if err := Decoding().Unmarshal(data, &ranges); err != nil {
		return err
	}
	var end int32
	parts := make([]part, 0, len(ranges))
	for _, r := range ranges {
		if r.From < end || r.To <= r.From {
			return fmt.Errorf("the range of elements from %d to %d is out of order", r.From, r.To)
		}
		parts, end = appendPart(parts, r.From, r.To), r.To
	}
	*e = treeOf(parts)
	return nil
}
