package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"xce/node/fsutil"

	"github.com/hashicorp/raft"
)

// Snapshots is Raft's SnapshotStore. It keeps the latest snapshot in one file. The library's own store has no checksum
// for a snapshot's metadata, skips a snapshot whose metadata is damaged, and leaves unfinished files on a full disk.
type Snapshots struct {
	dir string

	files sync.Mutex // held while files are renamed, linked or removed

	latest atomic.Pointer[raft.SnapshotMeta] // nil if there is none; atomic, so that an election never waits for the disk to read it
}

const (
	snapshotName = "latest"
	tempPrefix   = "unfinished-"
	// raftSnapshotVersion tells Raft that a snapshot's metadata holds the members.
	raftSnapshotVersion = 1
)

func openSnapshots(dir string) (*Snapshots, error) {
	if err := cmp.Or(os.MkdirAll(dir, 0o700), fsutil.SyncDir(filepath.Dir(dir))); err != nil {
		return nil, err
	}
	leftovers, err := fs.Glob(os.DirFS(dir), tempPrefix+"*")
	for _, name := range leftovers {
		err = cmp.Or(err, os.Remove(filepath.Join(dir, name)))
	}
	return &Snapshots{dir: dir}, err
}

func (s *Snapshots) path() string { return filepath.Join(s.dir, snapshotName) }

func (s *Snapshots) List() ([]*raft.SnapshotMeta, error) {
	if latest := s.latest.Load(); latest != nil {
		return []*raft.SnapshotMeta{latest}, nil
	}
	return nil, nil
}

// Meta describes the latest snapshot, and is zero if there is none.
func (s *Snapshots) Meta() raft.SnapshotMeta {
	if latest := s.latest.Load(); latest != nil {
		return *latest
	}
	return raft.SnapshotMeta{}
}

// covered returns the last entry that the latest snapshot includes.
func (s *Snapshots) covered() Position {
	meta := s.Meta()
	return Position{meta.Term, meta.Index}
}

// Open returns the latest snapshot, whatever the id. It checks the whole file
// first, so that damage is never sent to a follower.
func (s *Snapshots) Open(string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	file, err := os.Open(s.path())
	if err != nil {
		return nil, nil, err
	}
	size, _ := file.Seek(0, io.SeekEnd) // after an error the size is 0, which readMeta rejects
	meta, err := readMeta(file, size)
	if err != nil {
		_ = file.Close()
		return nil, nil, fmt.Errorf("the snapshot %s %w", s.path(), err)
	}
	return meta, struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, 0, meta.Size), file}, nil
}

func (s *Snapshots) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	id := rand.Text()
	file, err := os.OpenFile(filepath.Join(s.dir, tempPrefix+id), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return &snapshotSink{store: s, file: file, hash: crc32.NewIEEE(), meta: raft.SnapshotMeta{
		Version: version, ID: id, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	}}, nil
}

// install renames a finished snapshot into place, unless the leader has meanwhile sent a later one.
func (s *Snapshots) install(path string, meta *raft.SnapshotMeta) error {
	s.files.Lock()
	defer s.files.Unlock()
	if s.Meta().Index > meta.Index {
		return errors.New("a later snapshot is in place")
	}
	if err := os.Rename(path, s.path()); err != nil {
		return err
	}
	s.latest.Store(meta)
	return fsutil.SyncDir(s.dir)
}

type snapshotSink struct {
	store *Snapshots
	file  *os.File
	hash  hash.Hash32
	meta  raft.SnapshotMeta
}

func (s *snapshotSink) ID() string { return s.meta.ID }

func (s *snapshotSink) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	s.hash.Write(data[:n])
	s.meta.Size += int64(n)
	return n, err
}

func (s *snapshotSink) Close() error {
	err := s.finish()
	if err != nil {
		_ = s.Cancel()
	}
	return err
}

func (s *snapshotSink) finish() error {
	tail, err := encodeMeta(&s.meta)
	if err != nil {
		return err
	}
	s.hash.Write(tail)
	if _, err := s.file.Write(s.hash.Sum(tail)); err != nil {
		return err
	}
	if err := cmp.Or(s.file.Sync(), s.file.Close()); err != nil {
		return err
	}
	return s.store.install(s.file.Name(), &s.meta)
}

func (s *snapshotSink) Cancel() error {
	_ = s.file.Close()
	return os.Remove(s.file.Name())
}
