package topology

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func set(t testing.TB, list string) Set {
	t.Helper()
	s, err := Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParse(t *testing.T) {
	for list, want := range map[string]string{"": "", "\n": "", "0-7\n\x00": "0-7", "9,3,4-5,4": "3-5,9", "63,64,65535": "63-64,65535"} {
		if got := set(t, list).String(); got != want {
			t.Errorf("%q: got %q, want %q", list, got, want)
		}
	}
	for _, list := range []string{"a", "1,", "-1", "3-1", "1-2-3", "+1", "65536", "0-99999999999", "1 2"} {
		if got, err := Parse(list); err == nil {
			t.Errorf("%q was taken for %s", list, got)
		}
	}
	if got := set(t, "0,9,64,191").Words(); !slices.Equal(got, []uint64{0x201, 1, 1 << 63}) {
		t.Errorf("got the mask %x", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0-3,8")
	f.Fuzz(func(t *testing.T, list string) {
		if s, err := Parse(list); err == nil && set(t, s.String()) != s {
			t.Fatalf("%q does not survive being printed as %q", list, s)
		}
	})
}

func randomSet(random *rand.Rand, below int) Set {
	var ids []int
	share := random.IntN(11)
	for id := range below {
		if random.IntN(10) < share {
			ids = append(ids, id)
		}
	}
	return SetOf(ids...)
}

func TestSetAlgebra(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		a, b := randomSet(random, random.IntN(80)), randomSet(random, random.IntN(80))
		var either, both, only []int
		for id := range 80 {
			if a.Has(id) || b.Has(id) {
				either = append(either, id)
			}
			if a.Has(id) && b.Has(id) {
				both = append(both, id)
			} else if a.Has(id) {
				only = append(only, id)
			}
		}
		if a.Union(b) != SetOf(either...) || a.Intersect(b) != SetOf(both...) || a.Without(b) != SetOf(only...) ||
			a.Within(b) != (only == nil) || a.Union(b).Len() != len(either) || !slices.Equal(a.Union(b).IDs(), either) {
			t.Fatalf("wrong for %s and %s", a, b)
		}
	}
}
