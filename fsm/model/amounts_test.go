package model

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var (
	resourceNames = []string{GPU, Jobs, Mem, Slots} // sorted
	quantities    = rapid.MapOf(rapid.SampledFrom(resourceNames), rapid.Int64Range(-3, 3))
)

// nonZero lists a quantity for each resource, as sums do.
func nonZero(quantity func(name string) int64) Amounts {
	var out Amounts
	for _, name := range resourceNames {
		if n := quantity(name); n != 0 {
			out = append(out, Amount{Name: name, N: n})
		}
	}
	return out
}

func TestAmountsBehaveLikeMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, y := quantities.Draw(t, "x"), quantities.Draw(t, "y")
		a, b := AmountsOf(x), AmountsOf(y)
		n := rapid.Int64Range(-2, 2).Draw(t, "n")

		if got := a.Plus(b, n); !slices.Equal(got, nonZero(func(name string) int64 { return x[name] + n*y[name] })) {
			t.Fatalf("Plus gave %v", got)
		}
		for _, name := range resourceNames {
			want, listed := x[name]
			if got, ok := a.Lookup(name); got != want || ok != listed || a.Get(name) != want {
				t.Fatalf("Lookup of %s gave %d, %v", name, got, ok)
			}
			changed := maps.Clone(x)
			changed[name] = n
			if got := a.With(name, n); !slices.Equal(got, nonZero(func(name string) int64 { return changed[name] })) {
				t.Fatalf("With %s gave %v", name, got)
			}
		}
		if order := a.Compare(b); order != -b.Compare(a) || (order == 0) != maps.Equal(x, y) {
			t.Fatalf("Compare gave %d, and %d the other way", order, b.Compare(a))
		}
		if !slices.Equal(a, AmountsOf(x)) || !slices.Equal(b, AmountsOf(y)) {
			t.Fatalf("the operands became %v and %v", a, b)
		}
	})
}
