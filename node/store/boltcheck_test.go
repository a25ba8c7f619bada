package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"xce/fsm"
)

const smallPage = 512 // so that a small file has several levels

func openBolt(t testing.TB, path string) *raftboltdb.BoltStore {
	store, err := raftboltdb.New(raftboltdb.Options{Path: path, NoSync: true, BoltOptions: &bbolt.Options{
		PageSize: smallPage, NoFreelistSync: true, NoSync: true, NoGrowSync: true,
	}})
	check(t, err)
	return store
}

// boltImage returns a file with forty entries, and where its buckets' values are.
func boltImage(t testing.TB) (image []byte, buckets map[string]int) {
	path := filepath.Join(t.TempDir(), logName)
	store := openBolt(t, path)
	var entries []*raft.Log
	for i := range 40 {
		entries = append(entries, &raft.Log{Index: uint64(i + 1), Data: make([]byte, i%5*i*2)})
	}
	check(t, cmp.Or(store.StoreLogs(entries), store.Set([]byte(termKey), checksum([]byte(termKey))), store.Close()))
	image, err := os.ReadFile(path)
	check(t, err)
	f, err := readHeaders(bytes.NewReader(image))
	check(t, err)
	root, buckets := int(f.root*smallPage), map[string]int{}
	for _, name := range []string{logsBucket, confBucket} {
		buckets[name] = root + bytes.Index(image[root:], []byte(name)) + len(name)
	}
	return image, buckets
}

// patch is three bytes of an offset in a file, and the byte to put there.
func patch(at int, value byte) []byte { return []byte{byte(at >> 16), byte(at >> 8), byte(at), value} }

func patched(t testing.TB, image, patches []byte) (path string) {
	image, path = slices.Clone(image), filepath.Join(t.TempDir(), logName)
	for ; len(patches) >= 4; patches = patches[4:] {
		image[int(binary.BigEndian.Uint32(patches)>>8)%len(image)] = patches[3]
	}
	check(t, os.WriteFile(path, image, 0o600))
	return path
}

func brokenTrees(image []byte, buckets map[string]int) map[string][]byte {
	root := image[buckets[logsBucket]]
	branch, inline := int(root)*smallPage, buckets[confBucket]+bucketHeader
	last := branch + pageHeader + (int(image[branch+10])-1)*elementSize
	return map[string][]byte{
		"a page that is its own first child": patch(branch+pageHeader+8, root),
		"a page that is its own last child":  patch(last+8, root),
		"a bucket that holds itself":         patch(buckets[logsBucket], byte(buckets[logsBucket]/smallPage)),
		"an inline page that is a branch":    patch(inline+8, branchPage),
		"a page that has lost its last key":  patch(branch+10, image[branch+10]-1),
		"a page larger than the file":        patch(branch+15, 0x7f),
	}
}

func TestBrokenTreeIsRefused(t *testing.T) {
	t.Parallel()
	image, buckets := boltImage(t)
	check(t, checkBolt(patched(t, image, nil)))
	for what, patches := range brokenTrees(image, buckets) {
		if err := checkBolt(patched(t, image, patches)); !errors.Is(err, fsm.ErrDamaged) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}

func TestWhateverBoltWritesPasses(t *testing.T) {
	t.Parallel()
	path, random := filepath.Join(t.TempDir(), logName), rand.New(rand.NewPCG(1, 2))
	store := openBolt(t, path)
	defer store.Close()
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	first, next := uint64(1), uint64(1)
	for range 300 {
		switch cut := first + random.Uint64N(next-first+1); random.IntN(10) {
		case 0:
			check(t, store.DeleteRange(0, cut-1))
			first = cut
		case 1:
			check(t, store.DeleteRange(cut, next))
			next = cut
		default:
			var entries []*raft.Log
			for range random.IntN(40) {
				entries, next = append(entries, &raft.Log{Index: next, Data: make([]byte, random.IntN(1<<random.IntN(13)))}), next+1
			}
			check(t, store.StoreLogs(entries))
		}
		check(t, walkBolt(file))
	}
}

// A file that passes checkBolt must also pass bolt's own check, and be safe to read and to write.
func FuzzBolt(f *testing.F) {
	image, buckets := boltImage(f)
	f.Add([]byte{})
	for _, patches := range brokenTrees(image, buckets) {
		f.Add(patches)
	}
	f.Fuzz(func(t *testing.T, patches []byte) {
		path := patched(t, image, patches)
		if err := checkBolt(path); errors.Is(err, fsm.ErrDamaged) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		db, err := bbolt.Open(path, 0, &bbolt.Options{NoFreelistSync: true, NoSync: true, NoGrowSync: true})
		check(t, err)
		defer db.Close()
		check(t, db.View(func(tx *bbolt.Tx) (faults error) {
			for fault := range tx.Check() {
				faults = errors.Join(faults, fault)
			}
			return faults
		}))
		check(t, db.Update(func(tx *bbolt.Tx) error {
			logs := tx.Bucket([]byte(logsBucket))
			check(t, logs.ForEach(func(key, value []byte) error {
				if !bytes.Equal(logs.Get(key), value) {
					t.Errorf("the key %x is listed, but not found", key)
				}
				return nil
			}))
			return cmp.Or(logs.Put(binary.BigEndian.AppendUint64(nil, 41), nil), logs.Delete(binary.BigEndian.AppendUint64(nil, 1)))
		}))
	})
}
