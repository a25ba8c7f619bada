package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"xce/fsm"
)

// The buckets that raft-boltdb keeps.
const (
	logsBucket = "logs"
	confBucket = "conf"
)

// A bolt page is a header, a list of elements, and then their keys and values. Sizes are in bytes:
//
//	header          id 8, kind 2, count 2, further pages 4
//	branch element  offset 4, key size 4, child page 8
//	leaf element    flags 4, offset 4, key size 4, value size 4
//	bucket's value  root page 8, sequence 8, and a leaf if the root page is 0
const (
	pageHeader, elementSize, bucketHeader = 16, 16, 16
	branchPage, leafPage, metaPage        = 1, 2, 4
	bucketFlag                            = 1
)

var (
	errCutShort = errors.New("it is cut short")
	errBadPage  = errors.New("a page is unreadable")
	errBadKey   = errors.New("a key is out of place")
)

// checkBolt validates a file before bolt uses it. Bolt reacts to corruption
// with a panic, a fault or endless recursion, even in its own check, or by
// silently going back one transaction.
func checkBolt(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lock, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout}) // reads only the headers
	if errors.Is(err, bolterrors.ErrTimeout) {
		return err
	} else if err == nil {
		defer func() { _ = lock.Close() }()
	}
	if err = cmp.Or(walkBolt(file), err); err != nil {
		return fmt.Errorf("%s %w (%.100s)", path, fsm.ErrDamaged, err.Error())
	}
	return nil
}

// boltFile reads a bolt file as of its last transaction.
type boltFile struct {
	io.ReaderAt
	pageSize, pages, root, transaction uint64

	visited map[uint64]bool
}

// readHeaders validates both of bolt's meta pages. Each fits in a sector, so a crash
// does not tear one.
func readHeaders(file io.ReaderAt) (*boltFile, error) {
	const pageSizeAt, rootAt, pagesAt, transactionAt, checksumAt = 8, 16, 40, 48, 56
	f, page := &boltFile{ReaderAt: file, visited: map[uint64]bool{0: true, 1: true}}, make([]byte, pageHeader+checksumAt+8)
	meta := page[pageHeader:]
	for id := range uint64(2) {
		if _, err := file.ReadAt(page, int64(f.pageSize)); err != nil {
			return nil, errCutShort
		}
		if uint64At(page, 0) != id || kindOf(page) != metaPage || uint32At(page, 12) != 0 { // the checksum leaves these out
			return nil, errBadPage
		}
		hash := fnv.New64a()
		hash.Write(meta[:checksumAt])
		if f.pageSize = uint32At(meta, pageSizeAt); hash.Sum64() != uint64At(meta, checksumAt) || f.pageSize < pageHeader {
			return nil, errors.New("a header's checksum is wrong")
		}
		if transaction := uint64At(meta, transactionAt); transaction >= f.transaction {
			f.pages, f.root, f.transaction = uint64At(meta, pagesAt), uint64At(meta, rootAt), transaction
		}
	}
	if _, err := file.ReadAt(meta[:1], int64(f.pages*f.pageSize)-1); err != nil {
		return nil, errCutShort
	}
	return f, nil
}

func walkBolt(file io.ReaderAt) error {
	f, err := readHeaders(file)
	if err != nil {
		return err
	}
	found := map[string]bool{}
	err = f.walk(f.root, nil, nil, func(e element) error {
		found[string(e.key)] = true
		return f.walkBucket(e)
	})
	if err == nil && (!found[logsBucket] || !found[confBucket]) {
		return errors.New("a table is missing")
	}
	return err
}

func (f *boltFile) walkBucket(bucket element) error {
	visit := func(e element) error {
		if e.isBucket || string(bucket.key) == logsBucket && len(e.key) != 8 {
			return errBadKey
		}
		if string(bucket.key) == confBucket {
			if _, err := verifyChecksum(e.key, e.value); err != nil {
				return errors.New("the last election's checksum is wrong")
			}
		}
		return nil
	}
	if !bucket.isBucket || len(bucket.value) < bucketHeader {
		return errBadKey
	}
	if root := uint64At(bucket.value, 0); root != 0 {
		return f.walk(root, nil, nil, visit)
	}
	inline := bucket.value[bucketHeader:]
	if len(inline) < pageHeader || kindOf(inline) != leafPage {
		return errBadPage
	}
	return f.walkPage(inline, nil, nil, visit)
}

// walk visits the leaf elements under a page. Their keys must be at least low, and below high unless that is nil.
func (f *boltFile) walk(id uint64, low, high []byte, visit func(element) error) error {
	header := make([]byte, pageHeader)
	if _, err := f.ReadAt(header, int64(id*f.pageSize)); err != nil || id >= f.pages || uint64At(header, 0) != id {
		return errBadPage
	}
	span := 1 + uint32At(header, 12)
	for next := id; next < id+span; next++ {
		if next >= f.pages || f.visited[next] {
			return errors.New("a page is used twice, or runs past the end")
		}
		f.visited[next] = true
	}
	page := make([]byte, span*f.pageSize)
	if _, err := f.ReadAt(page, int64(id*f.pageSize)); err != nil {
		return err
	}
	return f.walkPage(page, low, high, visit)
}

func (f *boltFile) walkPage(page, low, high []byte, visit func(element) error) error {
	elements, err := elementsOf(page)
	for i := 0; i < len(elements) && err == nil; i++ {
		e, next := elements[i], high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		switch {
		case bytes.Compare(e.key, low) < 0 || next != nil && bytes.Compare(e.key, next) >= 0:
			err = errBadKey
		case kindOf(page) == branchPage:
			err = f.walk(e.child, e.key, next, visit)
		default:
			err = visit(e)
		}
	}
	return err
}

type element struct {
	key, value []byte
	child      uint64 // in a branch
	isBucket   bool
}

// elementsOf parses a page. It requires contiguous keys and values, as bolt writes them, which also detects a wrong count.
func elementsOf(page []byte) (elements []element, err error) {
	kind, count := kindOf(page), uint64(binary.NativeEndian.Uint16(page[10:]))
	end := pageHeader + count*elementSize
	if kind != leafPage && (kind != branchPage || count == 0) || end > uint64(len(page)) {
		return nil, errBadPage
	}
	for i := range count {
		at := pageHeader + i*elementSize
		var e element
		var offset, keySize, valueSize uint64
		if kind == branchPage {
			offset, keySize, e.child = uint32At(page, at), uint32At(page, at+4), uint64At(page, at+8)
		} else {
			e.isBucket, offset, keySize, valueSize = uint32At(page, at)&bucketFlag != 0, uint32At(page, at+4), uint32At(page, at+8), uint32At(page, at+12)
		}
		if at+offset != end || keySize == 0 || end+keySize+valueSize > uint64(len(page)) {
			return nil, errBadPage
		}
		e.key, e.value = page[end:][:keySize], page[end+keySize:][:valueSize]
		elements, end = append(elements, e), end+keySize+valueSize
	}
	return elements, nil
}

func kindOf(page []byte) uint16              { return binary.NativeEndian.Uint16(page[8:]) }
func uint32At(data []byte, at uint64) uint64 { return uint64(binary.NativeEndian.Uint32(data[at:])) }
func uint64At(data []byte, at uint64) uint64 { return binary.NativeEndian.Uint64(data[at:]) }
