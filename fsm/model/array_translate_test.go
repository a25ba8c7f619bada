package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTranslateAndCoversAgreeWithASearchOfEachIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func() (array *Array, indexes []int32) {
		var spans []string
		for range 1 + random.IntN(3) {
			first := random.IntN(30)
			spans = append(spans, fmt.Sprintf("%d-%d:%d", first, first+random.IntN(30), 1+random.IntN(3)))
		}
		array, _ = ParseArray(strings.Join(spans, ","))
		for elem := range array.Size() {
			indexes = append(indexes, array.Index(elem))
		}
		return array, indexes
	}
	for range 3000 {
		a, ours := some()
		other, theirs := some()
		var given, want Elements
		covers := true
		for i, index := range theirs {
			elem := int32(slices.Index(ours, index))
			if covers = covers && elem >= 0; random.IntN(4) == 0 {
				continue
			}
			if given = given.Append(int32(i), int32(i+1)); elem >= 0 {
				want = want.Append(elem, elem+1)
			}
		}
		if got := a.Translate(other, given); !got.Equal(want) || a.Covers(other) != covers {
			t.Fatalf("%v of %s is %v in %s, want %v; covers: want %t", given, other, got, a, want, covers)
		}
	}
}
