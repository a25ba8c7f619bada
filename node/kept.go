package node

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// keptName is a second name for a snapshot, with its index, under which it
// outlives being the latest. Only recordings and events read it.
const keptName = "kept-%d"

// kept returns the paths of the kept snapshots, by index.
func (s *snapshotStore) kept() map[uint64]string {
	paths := map[uint64]string{}
	files, _ := os.ReadDir(s.dir) // unread, it only shortens a recording's reach
	for _, file := range files {
		var index uint64
		if _, err := fmt.Sscanf(file.Name(), keptName, &index); err == nil {
			paths[index] = filepath.Join(s.dir, file.Name())
		}
	}
	return paths
}

// keep gives the latest snapshot its second name. Of the others it leaves only
// the oldest that the log, from its first index, still follows.
func (s *snapshotStore) keep(first uint64) (err error) {
	s.files.Lock()
	defer s.files.Unlock()
	kept, latest := s.kept(), s.meta().Index
	oldest := latest
	for index := range kept {
		if index+1 >= first {
			oldest = min(oldest, index)
		}
	}
	for index, path := range kept {
		if index != oldest && index != latest {
			err = cmp.Or(err, os.Remove(path))
		}
	}
	if kept[latest] == "" {
		err = cmp.Or(err, os.Link(s.path(), filepath.Join(s.dir, fmt.Sprintf(keptName, latest))))
	}
	return err
}

func (n *Node) keepSnapshot() {
	first, err := n.logs.FirstIndex()
	if err == nil {
		err = n.snapshots.keep(first)
	}
	if err != nil {
		n.log.Warn("cannot keep a snapshot, so sim record --since reaches less far back", "error", err)
	}
}

func (s *snapshotStore) openAt(index uint64) (io.ReadCloser, error) {
	if path, kept := s.kept()[index]; kept {
		return os.Open(path)
	}
	meta, latest, err := s.Open("") // one that a leader sent has no second name
	if err == nil && meta.Index != index {
		_ = latest.Close()
		return nil, fs.ErrNotExist
	}
	return latest, err
}
