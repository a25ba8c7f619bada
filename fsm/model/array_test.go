package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var arrays = []struct {
	text, printed string
	size          int32
}{
	{"1-100", "1-100", 100},
	{"0", "0", 1},
	{"1-10:3", "1-10:3", 4},
	{"1-9:3", "1-7:3", 3},
	{"1-20%2", "1-20%2", 20},
	{"1-100:2,200%5", "1-99:2,200%5", 51},
	{"7, 1, 5", "1,5,7", 3},
	{"1-5,3-8,8", "1-8", 8},
	{"1-9:2,2-10:2", "1-10", 10},
	{"001-010", "1-10", 10},
	{"1-10000000", "1-10000000", MaxArraySize},
	{"0-2147483646:2147483646,5", "0,5,2147483646", 3},
}

func TestParseArray(t *testing.T) {
	for _, c := range arrays {
		if a, err := ParseArray(c.text); err != nil || a.String() != c.printed || a.Size() != c.size {
			t.Errorf("%q: got %v, %v; want %s", c.text, a, err, c.printed)
		}
	}
}

func TestParseArrayRefuses(t *testing.T) {
	for want, texts := range map[string][]string{
		"write indexes from 0":   {"", "a", "-1", "1-", "1,", "1,,2", "1-2-3", "1.5", "1-5:", "1-5:-1", "%2", "2147483647", "99999999999"},
		"runs backwards":         {"5-1"},
		"step must be":           {"1-5:0"},
		"after % must be":        {"1-5%", "1-5%0", "1-5%x", "1-5%2%3"},
		"10000000 elements":      {"0-10000000", "0-2147483646", "1-6000000,7000000-13000000"},
		"100000 separate ranges": {"0-2000000:10,1-2000000:10"},
	} {
		for _, text := range texts {
			if _, err := ParseArray(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestPlainJobHasOneElementAndNoIndex(t *testing.T) {
	var plain *Array
	if _, ok := plain.Element(0); ok || plain.Size() != 1 {
		t.Errorf("index 0 found: %v; size %d", ok, plain.Size())
	}
}

// drawArray returns an array and the sorted indexes that it should have.
func drawArray(t *rapid.T) (*Array, []int32) {
	var parts []string
	var indexes []int32
	for range rapid.IntRange(1, 4).Draw(t, "parts") {
		first, step := rapid.Int32Range(0, 30).Draw(t, "first"), rapid.Int32Range(1, 4).Draw(t, "step")
		last := first + rapid.Int32Range(0, 15).Draw(t, "length")
		parts = append(parts, fmt.Sprintf("%d-%d:%d", first, last, step))
		for index := first; index <= last; index += step {
			indexes = append(indexes, index)
		}
	}
	array, err := ParseArray(strings.Join(parts, ","))
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(indexes)
	return array, slices.Compact(indexes)
}

func indexesOf(a *Array, elems Elements) []int32 {
	var indexes []int32
	for elem := range elems.All() {
		indexes = append(indexes, a.Index(elem))
	}
	return indexes
}

func TestArrayMapsIndexesBothWays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, want := drawArray(t)
		if got := indexesOf(a, Between(0, a.Size())); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		for index := int32(-1); index < 50; index++ {
			place := slices.Index(want, index)
			if elem, ok := a.Element(index); ok != (place >= 0) || ok && int(elem) != place {
				t.Fatalf("index %d of %v: got %d, %v", index, a, elem, ok)
			}
		}
	})
}

func TestArrayFormatsAndTranslatesSubsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, _ := drawArray(t)
		some := drawSet(t).elements().Intersect(Between(0, a.Size()))
		chosen := indexesOf(a, some)
		if len(some) > 0 {
			back, err := ParseArray(a.Format(some))
			if err != nil || !slices.Equal(indexesOf(back, Between(0, back.Size())), chosen) {
				t.Fatalf("%v was written %s: %v", chosen, a.Format(some), err)
			}
		}
		b, common := drawArray(t)
		common = slices.DeleteFunc(common, func(index int32) bool { return !slices.Contains(chosen, index) })
		if got := indexesOf(b, b.Translate(a, some)); !slices.Equal(got, common) {
			t.Fatalf("%v in %v: got %v", chosen, b, got)
		}
	})
}

func FuzzParseArray(f *testing.F) {
	for _, c := range arrays {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseArray(text)
		if err != nil {
			return
		}
		back, err := ParseArray(a.String())
		if err != nil || back.Size() != a.Size() || back.Throttle != a.Throttle {
			t.Fatalf("%v read back as %v, %v", a, back, err)
		}
		for _, elem := range []int32{0, a.Size() / 2, a.Size() - 1} {
			if got, ok := back.Element(a.Index(elem)); !ok || got != elem {
				t.Errorf("element %d of %v became %d, %v", elem, a, got, ok)
			}
		}
	})
}
