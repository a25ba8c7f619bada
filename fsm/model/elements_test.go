package model

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// naiveSet is what Elements is checked against. It is large enough for trees of several levels.
type naiveSet [700]bool

func (s *naiveSet) has(elem int32) bool { return elem >= 0 && int(elem) < len(s) && s[elem] }

func (s *naiveSet) ranges() (out []Range) {
	for elem := range int32(len(s)) {
		if s.has(elem) && !s.has(elem-1) {
			out = append(out, Range{From: elem})
		}
		if s.has(elem) {
			out[len(out)-1].To = elem + 1
		}
	}
	return out
}

func (s *naiveSet) elements() (out Elements) {
	for elem := range int32(len(s)) {
		if s[elem] {
			out = out.Append(elem, elem+1)
		}
	}
	return out
}

func (s *naiveSet) with(other *naiveSet, keep func(a, b bool) bool) *naiveSet {
	var out naiveSet
	for i := range s {
		out[i] = keep(s[i], other[i])
	}
	return &out
}

func drawSet(t *rapid.T) *naiveSet {
	var s naiveSet
	for range rapid.IntRange(0, 5).Draw(t, "strides") {
		from, step := rapid.IntRange(0, len(s)).Draw(t, "from"), rapid.IntRange(1, 4).Draw(t, "step")
		for i, end := from, from+rapid.SampledFrom([]int{1, 10, 66, 130, 700}).Draw(t, "length"); i < min(end, len(s)); i += step {
			s[i] = !s[i]
		}
	}
	return &s
}

func TestElementsCombineLikeSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, y := drawSet(t), drawSet(t)
		a, b := x.elements(), y.elements()
		for _, c := range []struct {
			name string
			got  Elements
			keep func(a, b bool) bool
		}{
			{"union", a.Union(b), func(a, b bool) bool { return a || b }},
			{"without", a.Without(b), func(a, b bool) bool { return a && !b }},
			{"intersect", a.Intersect(b), func(a, b bool) bool { return a && b }},
			{"differing", a.symmetricDifference(b), func(a, b bool) bool { return a != b }},
			{"what a union added", a.Union(b).Without(a), func(a, b bool) bool { return b && !a }},
			{"receiver afterwards", a, func(a, _ bool) bool { return a }},
			{"argument afterwards", b, func(_, b bool) bool { return b }},
		} {
			want := x.with(y, c.keep)
			if !slices.Equal(slices.Collect(c.got.Ranges()), want.ranges()) || !reflect.DeepEqual(c.got, want.elements()) {
				t.Fatalf("%s of %v and %v: got %v, or it is not in its one form", c.name, x.elements(), y.elements(), c.got)
			}
		}
		if a.Equal(b) != (*x == *y) || !a.Equal(x.elements()) {
			t.Fatalf("%v and %v are compared wrongly", a, b)
		}
	})
}

func TestElementsAnswerLikeSets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t)
		e, absent := set.elements(), int32(0)
		var above []int32 // the members from elem up
		for elem := int32(len(set)) + 1; elem >= -1; elem-- {
			if set.has(elem) {
				above = slices.Insert(above, 0, elem)
			} else {
				absent = elem
			}
			if next, ok := e.Next(elem); e.Has(elem) != set.has(elem) || ok != (above != nil) || ok && next != above[0] || e.NextAbsent(elem) != absent {
				t.Fatalf("%v at %d: Has %v, Next %d %v, NextAbsent %d", e, elem, e.Has(elem), next, ok, e.NextAbsent(elem))
			}
		}
		if all := slices.Collect(e.All()); !slices.Equal(all, above) || int(e.Count()) != len(above) || above != nil && e[0].From != above[0] {
			t.Fatalf("%v: All %v, Count %d", e, all, e.Count())
		}
	})
}

func TestElementsAreStoredAsRanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := drawSet(t)
		var read Elements
		stored := must(Encoding().Marshal(set.ranges()))
		if err := Decoding().Unmarshal(stored, &read); err != nil || !reflect.DeepEqual(read, set.elements()) || !bytes.Equal(must(Encoding().Marshal(read)), stored) {
			t.Fatalf("%v came back as %v, %v", set.elements(), read, err)
		}
	})
	for _, bad := range [][]Range{{{From: -1, To: 1}}, {{From: 2, To: 2}}, {{From: 4, To: 6}, {From: 5, To: 7}}} {
		if Decoding().Unmarshal(must(Encoding().Marshal(bad)), new(Elements)) == nil {
			t.Errorf("%v was read", bad)
		}
	}
}

func TestReadyFollowsEveryChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job := Job{Waiting: drawSet(t).elements()}
		for range 6 {
			set := rapid.SampledFrom([]*Elements{&job.Waiting, &job.Held, &job.Stopped, &job.AwaitingEach, &job.Delayed}).Draw(t, "set")
			if *set = set.symmetricDifference(drawSet(t).elements()); rapid.Bool().Draw(t, "cached") {
				job.CacheReady()
			}
			pending := job.Waiting.Without(job.Held).Without(job.Stopped)
			if !job.Pending().Equal(pending) || !job.Suspended().Equal(job.Stopped.Without(job.Held)) || !job.Ready().Equal(pending.Without(job.AwaitingEach).Without(job.Delayed)) {
				t.Fatalf("%+v has %v ready", job, job.Ready())
			}
		}
	})
}

func TestBetweenIsHalfOpen(t *testing.T) {
	if Between(3, 3) != nil || Between(4, 3) != nil || !slices.Equal(slices.Collect(Only(3).All()), []int32{3}) {
		t.Errorf("got %v, %v and %v", Between(3, 3), Between(4, 3), Only(3))
	}
}
