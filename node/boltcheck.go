package node

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"xce/fsm"
)

// The buckets that raft-boltdb keeps.
const (
	logsBucket = "logs"
	confBucket = "conf"
)

// checkBolt looks over a file before bolt is trusted with it. Bolt answers damage
// with a panic or a fault, some in goroutines of its own, or by silently going
// back one transaction.
func checkBolt(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err = checkHeaders(file); err == nil {
		err = walkBolt(path)
	}
	if err != nil && !errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s %w (%.100s)", path, fsm.ErrDamaged, err.Error())
	}
	return err
}

// checkHeaders vets both of bolt's meta pages. Each fits in a sector, so a crash
// does not tear one.
func checkHeaders(file *os.File) error {
	const metaAt, pageSizeAt, checksumAt = 16, 8, 56
	var page int64
	for range 2 {
		meta := make([]byte, checksumAt+8)
		if _, err := file.ReadAt(meta, page+metaAt); err != nil {
			return errors.New("it is cut short")
		}
		hash := fnv.New64a()
		hash.Write(meta[:checksumAt])
		if hash.Sum64() != binary.NativeEndian.Uint64(meta[checksumAt:]) {
			return errors.New("a header's checksum is wrong")
		}
		page = int64(binary.NativeEndian.Uint32(meta[pageSizeAt:]))
	}
	return nil
}

func walkBolt(path string) (err error) {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("a page is unreadable")
		}
	}()
	return db.View(func(tx *bbolt.Tx) error {
		if info, err := os.Stat(path); err != nil || info.Size() < tx.Size() {
			return errors.New("it is cut short")
		}
		all := tx.Cursor().Bucket().Stats()
		if int64(all.BranchOverflowN+all.LeafOverflowN)*int64(db.Info().PageSize) > tx.Size() {
			return errors.New("a page claims to be larger than the file")
		}
		if err := cmp.Or(walkBucket(tx, logsBucket), walkBucket(tx, confBucket)); err != nil {
			return err
		}
		// Only now is it safe to let bolt follow the pages where a fault cannot be caught.
		var first error
		for err := range tx.Check() {
			if first == nil {
				first = err
			}
		}
		return first
	})
}

func walkBucket(tx *bbolt.Tx, name string) error {
	bucket := tx.Bucket([]byte(name))
	if bucket == nil {
		return errors.New("a table is missing")
	}
	return bucket.ForEach(func(key, value []byte) error {
		sum(key, value) // touches every byte
		if value == nil || !bytes.Equal(bucket.Get(key), value) || name == logsBucket && len(key) != 8 {
			return errors.New("a key is out of place")
		}
		if name == confBucket {
			if _, err := unseal(key, value); err != nil {
				return errors.New("the last election's checksum is wrong")
			}
		}
		return nil
	})
}
