package model

import (
	"cmp"
	"slices"
)

// The built-in resources. Usage is counted for them as for any other resource name.
const (
	Slots = "slots"
	Mem   = "mem" // bytes
	GPU   = "gpu"
	Jobs  = "jobs" // counted by limits only

	Pending = "pending" // pending jobs, each array element counting as one; see Limit.MaxPending
)

// Amount is a quantity of one named resource.
type Amount struct {
	_    struct{} `cbor:",toarray"`
	Name string
	N    int64
}

// Amounts is an immutable set of quantities, sorted by name.
type Amounts []Amount

// AmountsOf converts a map, keeping its zeros.
func AmountsOf(quantities map[string]int64) Amounts {
	var out Amounts
	for name, n := range quantities {
		out = append(out, Amount{Name: name, N: n})
	}
	slices.SortFunc(out, compareAmount)
	return out
}

// Lookup returns the quantity of a resource and whether it is listed.
func (a Amounts) Lookup(name string) (int64, bool) {
	for i := range a {
		if a[i].Name == name {
			return a[i].N, true
		}
	}
	return 0, false
}

// Get returns the quantity of a resource, or zero.
func (a Amounts) Get(name string) int64 {
	n, _ := a.Lookup(name)
	return n
}

// Plus returns a + times*b, without the entries that come to zero.
func (a Amounts) Plus(b Amounts, times int64) Amounts {
	size := len(a)
	for i := range b {
		if _, shared := a.Lookup(b[i].Name); !shared {
			size++
		}
	}
	out := make(Amounts, 0, size)
	for len(a) > 0 || len(b) > 0 {
		var next Amount
		switch {
		case len(a) > 0 && len(b) > 0 && a[0].Name == b[0].Name:
			next = Amount{Name: a[0].Name, N: a[0].N + times*b[0].N}
			a, b = a[1:], b[1:]
		case len(b) == 0 || len(a) > 0 && a[0].Name < b[0].Name:
			next, a = a[0], a[1:]
		default:
			next, b = Amount{Name: b[0].Name, N: times * b[0].N}, b[1:]
		}
		if next.N != 0 {
			out = append(out, next)
		}
	}
	return out
}

// With returns a copy in which the named resource has the quantity n.
func (a Amounts) With(name string, n int64) Amounts {
	return a.Plus(Amounts{{Name: name, N: n - a.Get(name)}}, 1)
}

// Compare gives sets of amounts a total order.
func (a Amounts) Compare(b Amounts) int { return slices.CompareFunc(a, b, compareAmount) }

func compareAmount(a, b Amount) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.N, b.N))
}
