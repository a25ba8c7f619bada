package render

import (
	"slices"
	"strings"
	"testing"
)

func TestCopiesAreLikeItems(t *testing.T) {
	type item struct{ ID, Name string }
	var copies, items strings.Builder
	a, b := NewList[item](&copies), NewList[item](&items)
	ids := []string{"1_10", "1_2"}
	errs := []error{a.AddCopies(&item{"1_[2-10]", `a"b`}, slices.Values(ids))}
	for _, id := range ids {
		errs = append(errs, b.Add(&item{id, `a"b`}))
	}
	errs = append(errs, a.Close(), b.Close())
	if copies.String() != items.String() || slices.ContainsFunc(errs, func(err error) bool { return err != nil }) {
		t.Errorf("got %s, want %s: %v", &copies, &items, errs)
	}
}
