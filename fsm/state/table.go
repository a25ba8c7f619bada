package state

import (
	"iter"

	"xce/fsm/model"
)

// table is an ordered map that can be forked in constant time.
type table[K, V any] struct {
	root    *treeNode[K, V]
	size    int
	owner   *owner // nil until its first write since it was detached
	compare func(a, b K) int
}

type row[K, V any] struct {
	value V
	key   K
}

// none is the value of a table that is only a set.
type none = struct{}

func newTable[K, V any](compare func(a, b K) int) table[K, V] {
	return table[K, V]{root: &treeNode[K, V]{}, compare: compare}
}

// detach makes a table that was copied by value stop writing to shared nodes.
func (t *table[K, V]) detach() { t.owner = nil }

func (t *table[K, V]) writableRoot() *treeNode[K, V] {
	if t.owner == nil {
		t.owner = &owner{}
	}
	t.root = t.root.ownedBy(t.owner)
	return t.root
}

func (t *table[K, V]) len() int { return t.size }

func (t *table[K, V]) find(key K) (value V, found bool) {
	for n := t.root; ; {
		i, found := n.search(key, t.compare)
		switch {
		case n.children != nil:
			n = n.children[i]
		case found:
			return n.values[i], true
		default:
			return value, false
		}
	}
}

func (t *table[K, V]) get(key K) V {
	value, _ := t.find(key)
	return value
}

func (t *table[K, V]) set(key K, value V) {
	added, upper := t.writableRoot().set(key, value, t.compare)
	if added {
		t.size++
	}
	if upper != nil {
		t.root = &treeNode[K, V]{owner: t.owner, keys: []K{t.root.keys[0], upper.keys[0]}, children: []*treeNode[K, V]{t.root, upper}}
	}
}

func (t *table[K, V]) delete(key K) {
	if t.writableRoot().delete(key, t.compare) {
		t.size--
	}
	for len(t.root.children) == 1 {
		t.root = t.root.children[0]
	}
}

// keep sets the row if it is wanted, and deletes it if not.
func (t *table[K, V]) keep(wanted bool, key K, value V) {
	if wanted {
		t.set(key, value)
	} else {
		t.delete(key)
	}
}

// add adds to the amounts under a key. Where they come to nothing, there is no row.
func add[K any](t *table[K, model.Amounts], key K, amounts model.Amounts, sign int64) {
	n := t.writableRoot()
	i, found := n.search(key, t.compare)
	for n.children != nil {
		n = n.writableChild(i)
		i, found = n.search(key, t.compare)
	}
	var sum model.Amounts
	if found {
		sum = n.values[i]
	}
	if sum = sum.Plus(amounts, sign); found && len(sum) > 0 {
		n.values = unshared(n.values)
		n.values[i] = sum
	} else {
		t.keep(len(sum) > 0, key, sum)
	}
}

func (t *table[K, V]) first() (key K, exists bool) {
	n := t.root
	for n.children != nil {
		n = n.children[0]
	}
	if t.size == 0 {
		return key, false
	}
	return n.keys[0], true
}

// all yields the rows in order. The table must not change meanwhile.
func (t *table[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { t.root.ascend(nil, t.compare, yield) }
}

func (t *table[K, V]) values() iter.Seq[V] {
	return func(yield func(V) bool) {
		t.root.ascend(nil, t.compare, func(_ K, value V) bool { return yield(value) })
	}
}

// from yields the rows at and after key. The table must not change meanwhile.
func (t *table[K, V]) from(key K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { t.root.ascend(&key, t.compare, yield) }
}
