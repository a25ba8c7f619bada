package model

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// bitSet is the naive set that Elements is checked against.
type bitSet uint32

func (s bitSet) has(elem int32) bool { return elem >= 0 && s>>elem&1 == 1 }

// elements builds the one right form of the set, with none of the code under test.
func (s bitSet) elements() Elements {
	var out Elements
	for elem := range int32(32) {
		if s.has(elem) && !s.has(elem-1) {
			out = append(out, Range{From: elem})
		}
		if s.has(elem) {
			out[len(out)-1].To = elem + 1
		}
	}
	return out
}

func drawSet(t *rapid.T) bitSet {
	var s bitSet
	for range rapid.IntRange(0, 6).Draw(t, "ranges") {
		s ^= (1<<rapid.IntRange(1, 12).Draw(t, "length") - 1) << rapid.IntRange(0, 31).Draw(t, "from")
	}
	return s
}

func TestElementsCombineLikeSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, y := drawSet(t), drawSet(t)
		a, b := x.elements(), y.elements()
		for _, c := range []struct {
			name string
			got  Elements
			want bitSet
		}{
			{"union", a.Union(b), x | y},
			{"without", a.Without(b), x &^ y},
			{"intersect", a.Intersect(b), x & y},
			{"receiver afterwards", a, x},
			{"argument afterwards", b, y},
		} {
			if !slices.Equal(c.got, c.want.elements()) {
				t.Fatalf("%s of %v and %v: got %v", c.name, x.elements(), y.elements(), c.got)
			}
		}
	})
}

func TestElementsAnswerLikeSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t)
		e := set.elements()
		var above []int32 // the members from elem up
		for elem := int32(33); elem >= -1; elem-- {
			if set.has(elem) {
				above = slices.Insert(above, 0, elem)
			}
			if next, ok := e.Next(elem); e.Has(elem) != set.has(elem) || ok != (above != nil) || ok && next != above[0] {
				t.Fatalf("%v at %d: Has %v, Next %d %v", e, elem, e.Has(elem), next, ok)
			}
		}
		if all := slices.Collect(e.All()); !slices.Equal(all, above) || int(e.Count()) != len(above) {
			t.Fatalf("%v: All %v, Count %d", e, all, e.Count())
		}
	})
}

func TestBetweenIsHalfOpen(t *testing.T) {
	if Between(3, 3) != nil || Between(4, 3) != nil || !slices.Equal(Only(3), bitSet(0b1000).elements()) {
		t.Errorf("got %v, %v and %v", Between(3, 3), Between(4, 3), Only(3))
	}
}
