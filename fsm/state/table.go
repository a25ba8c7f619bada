package state

import (
	"iter"

	"github.com/tidwall/btree"
)

// table is an ordered map that can be forked in constant time.
type table[K, V any] struct{ tree btree.BTreeG[row[K, V]] }

type row[K, V any] struct {
	value V
	key   K
}

// none is the value of a table that is only a set.
type none = struct{}

func newTable[K, V any](compare func(a, b K) int) table[K, V] {
	less := func(a, b row[K, V]) bool { return compare(a.key, b.key) < 0 }
	// Small nodes, because every log entry copies the paths that it writes.
	return table[K, V]{*btree.NewBTreeGOptions(less, btree.Options{Degree: 16, NoLocks: true})}
}

// detach makes a table that was copied by value stop writing to shared nodes.
func (t *table[K, V]) detach() { t.tree = *t.tree.Copy() }

func (t *table[K, V]) len() int { return t.tree.Len() }

func (t *table[K, V]) find(key K) (V, bool) {
	found, ok := t.tree.Get(row[K, V]{key: key})
	return found.value, ok
}

func (t *table[K, V]) get(key K) V {
	value, _ := t.find(key)
	return value
}

func (t *table[K, V]) set(key K, value V) { t.tree.Set(row[K, V]{key: key, value: value}) }

func (t *table[K, V]) delete(key K) { t.tree.Delete(row[K, V]{key: key}) }

// keep sets the row if it is wanted, and deletes it if not.
func (t *table[K, V]) keep(wanted bool, key K, value V) {
	if wanted {
		t.set(key, value)
	} else {
		t.delete(key)
	}
}

func (t *table[K, V]) first() (K, bool) {
	found, ok := t.tree.Min()
	return found.key, ok
}

// all yields the rows in order. The table must not change meanwhile.
func (t *table[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		t.tree.Scan(func(r row[K, V]) bool { return yield(r.key, r.value) })
	}
}

func (t *table[K, V]) values() iter.Seq[V] {
	return func(yield func(V) bool) {
		t.tree.Scan(func(r row[K, V]) bool { return yield(r.value) })
	}
}

// from yields the rows at and after key. The table must not change meanwhile.
func (t *table[K, V]) from(key K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		t.tree.Ascend(row[K, V]{key: key}, func(r row[K, V]) bool { return yield(r.key, r.value) })
	}
}
