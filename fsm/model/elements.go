package model

import (
	"iter"
	"slices"
	"sort"
)

// Elements is an immutable set of a job's element numbers, kept as sorted
// ranges that neither touch nor overlap. An array of a million is one range.
type Elements []Range

// Range is the element numbers from From up to, but not including, To.
type Range struct {
	_        struct{} `cbor:",toarray"`
	From, To int32
}

// Between returns the elements from from up to, but not including, to.
func Between(from, to int32) Elements {
	if from >= to {
		return nil
	}
	return Elements{{From: from, To: to}}
}

// Only returns the set of one element.
func Only(elem int32) Elements { return Between(elem, elem+1) }

// Count returns the size of the set.
func (e Elements) Count() int32 {
	var n int32
	for _, r := range e {
		n += r.To - r.From
	}
	return n
}

// Has reports whether elem is in the set.
func (e Elements) Has(elem int32) bool {
	i := sort.Search(len(e), func(i int) bool { return e[i].To > elem })
	return i < len(e) && e[i].From <= elem
}

// Next returns the first element at or after elem.
func (e Elements) Next(elem int32) (int32, bool) {
	i := sort.Search(len(e), func(i int) bool { return e[i].To > elem })
	if i == len(e) {
		return 0, false
	}
	return max(e[i].From, elem), true
}

// All yields the elements in order.
func (e Elements) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, r := range e {
			for elem := r.From; elem < r.To; elem++ {
				if !yield(elem) {
					return
				}
			}
		}
	}
}

// Append adds a range that starts no earlier than the last one. It may write
// to e, so it is for building a set that is not yet shared.
func (e Elements) Append(from, to int32) Elements {
	if last := len(e) - 1; last >= 0 && from <= e[last].To {
		e[last].To = max(e[last].To, to)
		return e
	}
	return append(e, Range{From: from, To: to})
}

// Union returns the elements that are in either set.
func (e Elements) Union(other Elements) Elements {
	if len(other) == 0 {
		return e
	}
	var out Elements
	for len(e) > 0 || len(other) > 0 {
		if len(e) == 0 || len(other) > 0 && other[0].From < e[0].From {
			e, other = other, e
		}
		out, e = out.Append(e[0].From, e[0].To), e[1:]
	}
	return out
}

// Without returns the elements that are not in other.
func (e Elements) Without(other Elements) Elements {
	if len(other) == 0 {
		return e
	}
	var out Elements
	for _, r := range e {
		for len(other) > 0 && other[0].From < r.To {
			if other[0].From > r.From {
				out = out.Append(r.From, other[0].From)
			}
			r.From = max(r.From, other[0].To)
			if other[0].To > r.To {
				break
			}
			other = other[1:]
		}
		if r.From < r.To {
			out = out.Append(r.From, r.To)
		}
	}
	return out
}

// Intersect returns the elements that are in both sets.
func (e Elements) Intersect(other Elements) Elements { return e.Without(e.Without(other)) }

// Ranges yields the set's ranges in order.
func (e Elements) Ranges() iter.Seq[Range] { return slices.Values(e) }

// Equal reports whether two sets have the same elements.
func (e Elements) Equal(other Elements) bool { return slices.Equal(e, other) }
