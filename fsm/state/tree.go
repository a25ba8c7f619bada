package state

import "slices"

// fanOut is small, because every log entry copies the paths that it writes.
const fanOut = 16

// treeNode is a node of a copy-on-write B+ tree. It is written here because the
// libraries' trees have so many methods that instantiating them for every table
// adds twenty seconds to the build of each package that imports this one.
//
// Nodes are not merged when they shrink, only dropped when they empty. That
// suits tables that are mostly queues, and keeps the height logarithmic in the
// number of inserts.
type treeNode[K, V any] struct {
	owner    *owner // the one table that may write to it
	keys     []K    // in an inner node, a lower bound for each child but the first
	values   []V
	children []*treeNode[K, V] // nil in a leaf
}

type owner struct{ _ byte }

// search returns, in a leaf, where a key is or would go and, in an inner node, which child has it.
func (n *treeNode[K, V]) search(key K, compare func(a, b K) int) (int, bool) {
	low, high, inner := 0, len(n.keys), 0
	if n.children != nil {
		low, inner = 1, 1
	}
	for low < high {
		middle := (low + high) / 2
		switch order := compare(n.keys[middle], key); {
		case order == 0:
			return middle, true
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low - inner, false
}

// ownedBy returns a node that may be written to. It shares its slices with n
// until each is written: most writes change no key.
func (n *treeNode[K, V]) ownedBy(o *owner) *treeNode[K, V] {
	if n.owner == o {
		return n
	}
	return &treeNode[K, V]{o, slices.Clip(n.keys), slices.Clip(n.values), slices.Clip(n.children)}
}

// unshared returns a slice that is the node's own, and has room for one more.
// Only a slice with no room may be shared.
func unshared[T any](items []T) []T {
	if len(items) < cap(items) {
		return items
	}
	own := slices.Grow([]T(nil), len(items)+2)
	return append(own, items...)
}

func inserted[T any](items []T, i int, item T) []T {
	if i == cap(items) { // keys are probably rising, so more will follow
		items = append(make([]T, 0, min(2*i+2, fanOut+1)), items...)
	}
	return slices.Insert(unshared(items), i, item)
}

func deleted[T any](items []T, i int) []T { return slices.Delete(unshared(items), i, i+1) }

func (n *treeNode[K, V]) writableChild(i int) *treeNode[K, V] {
	if child := n.children[i]; child.owner != n.owner {
		n.children = unshared(n.children)
		n.children[i] = child.ownedBy(n.owner)
	}
	return n.children[i]
}

// set stores a row beneath n. It reports whether the key is new, and returns
// the upper part of n if n had to split.
func (n *treeNode[K, V]) set(key K, value V, compare func(a, b K) int) (added bool, upper *treeNode[K, V]) {
	i, found := n.search(key, compare)
	switch {
	case n.children != nil:
		if added, upper = n.writableChild(i).set(key, value, compare); upper == nil {
			return added, nil
		}
		i++
		n.keys, n.children = inserted(n.keys, i, upper.keys[0]), inserted(n.children, i, upper)
	case found:
		n.values = unshared(n.values)
		n.values[i] = value
		return false, nil
	default:
		n.keys, n.values = inserted(n.keys, i, key), inserted(n.values, i, value)
	}
	if len(n.keys) <= fanOut {
		return true, nil
	}
	if i < fanOut {
		i = fanOut / 2 // else keys are probably rising, and the lower part stays full
	}
	return true, n.split(i)
}

func (n *treeNode[K, V]) split(at int) *treeNode[K, V] {
	upper := &treeNode[K, V]{owner: n.owner}
	n.keys, upper.keys = slices.Clone(n.keys[:at]), slices.Clone(n.keys[at:])
	if n.children != nil {
		n.children, upper.children = slices.Clone(n.children[:at]), slices.Clone(n.children[at:])
	} else {
		n.values, upper.values = slices.Clone(n.values[:at]), slices.Clone(n.values[at:])
	}
	return upper
}

// delete removes a key from beneath n, and reports whether it was there.
func (n *treeNode[K, V]) delete(key K, compare func(a, b K) int) bool {
	i, found := n.search(key, compare)
	if n.children == nil {
		if found {
			n.keys, n.values = deleted(n.keys, i), deleted(n.values, i)
		}
		return found
	}
	found = n.writableChild(i).delete(key, compare)
	if len(n.children[i].keys) == 0 {
		n.keys, n.children = deleted(n.keys, i), deleted(n.children, i)
	}
	return found
}

// ascend yields the rows at and after from, or all for nil, until yield says to stop.
func (n *treeNode[K, V]) ascend(from *K, compare func(a, b K) int, yield func(K, V) bool) bool {
	i := 0
	if from != nil {
		i, _ = n.search(*from, compare)
	}
	for ; i < len(n.keys); i, from = i+1, nil {
		if n.children == nil && !yield(n.keys[i], n.values[i]) || n.children != nil && !n.children[i].ascend(from, compare, yield) {
			return false
		}
	}
	return true
}
