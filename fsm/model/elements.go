package model

import (
	"fmt"
	"iter"
	"slices"
	"sort"
)

// Elements is an immutable set of a job's element numbers. The empty set is nil.
//
// Up to maxFlat ranges are kept as a sorted list, so a million consecutive elements are one range. A set with more
// ranges is a tree, which shares its unchanged subtrees with the set that it was derived from. So an operation costs in
// proportion to its smaller operand, or to how much the two differ. Equal sets have the same representation.
//
// Iterate with Ranges. Tag an optional field of this type omitzero, since omitempty does not apply to it.
type Elements []node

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
	next, found := e.Next(elem)
	return found && next == elem
}

// Next returns the first element at or after elem.
func (e Elements) Next(elem int32) (int32, bool) {
	p, found := e.firstEndingAfter(elem)
	if !found {
		return 0, false
	}
	return max(p.From, elem), true
}

// NextAbsent returns the first number at or after elem that is not in the set.
func (e Elements) NextAbsent(elem int32) int32 {
	for p, found := e.firstEndingAfter(elem); found && p.From <= elem; p, found = e.firstEndingAfter(elem) {
		elem = p.to
	}
	return elem
}

// firstEndingAfter returns the first stored range that ends after elem.
func (e Elements) firstEndingAfter(elem int32) (node, bool) {
	for tree := e.tree(); tree != nil; tree = e.tree() {
		if e = tree.low; e.end() <= elem {
			e = tree.high
		}
	}
	if i := sort.Search(len(e), func(i int) bool { return e[i].to > elem }); i < len(e) {
		return e[i], true
	}
	return node{}, false
}

// Ranges yields the set's ranges in order. They neither touch nor overlap.
func (e Elements) Ranges() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		if len(e) == 0 {
			return
		}
		merged := Range{From: e[0].From, To: e[0].From}
		completed := e.walk(func(p node) bool {
			if p.From > merged.To {
				if !yield(merged) {
					return false
				}
				merged.From = p.From
			}
			merged.To = p.to
			return true
		})
		if completed {
			yield(merged)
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

// Append adds a range that starts no earlier than the last one. It may write to e, so use it only to build a new set from nil.
func (e Elements) Append(from, to int32) Elements {
	if len(e) > 0 {
		from = max(from, e.end())
	}
	switch tree := e.tree(); {
	case from >= to:
		return e
	case tree == nil:
		return treeOf(appendRange(e, from, to))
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

// symmetricDifference returns the elements that are in only one of the sets.
func (e Elements) symmetricDifference(other Elements) Elements {
	return combine(e, other, inFirst|inSecond)
}

// Equal reports whether two sets have the same elements.
func (e Elements) Equal(other Elements) bool { return len(e.symmetricDifference(other)) == 0 }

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
	parts := make([]node, 0, len(ranges))
	for _, r := range ranges {
		if r.From < end || r.To <= r.From {
			return fmt.Errorf("the range of elements from %d to %d is out of order", r.From, r.To)
		}
		parts, end = appendRange(parts, r.From, r.To), r.To
	}
	*e = treeOf(parts)
	return nil
}
