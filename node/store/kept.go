package store

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// keptName names a kept snapshot: a hard link, named by its index, that remains when a later snapshot replaces the
// latest. It is read only to replay the log, for `xce sim record` and for past events.
const keptName = "kept-%d"

// Kept returns the paths of the kept snapshots, by index.
func (s *Snapshots) Kept() map[uint64]string {
	paths := map[uint64]string{}
	files, _ := os.ReadDir(s.dir) // an error only limits how far back a recording can begin
	for _, file := range files {
		var index uint64
		if _, err := fmt.Sscanf(file.Name(), keptName, &index); err == nil {
			paths[index] = filepath.Join(s.dir, file.Name())
		}
	}
	return paths
}

// keep hard-links the latest snapshot. Of the older links it leaves only the oldest that the log still reaches back to.
// first is the log's first index.
func (s *Snapshots) keep(first uint64) (err error) {
	s.files.Lock()
	defer s.files.Unlock()
	kept, latest := s.Kept(), s.Meta().Index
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

func (s *Store) keepSnapshot() {
	first, err := s.Log.FirstIndex()
	if err == nil {
		err = s.Snapshots.keep(first)
	}
	if err != nil {
		s.config.Log.Warn("cannot keep a snapshot, so sim record --since reaches less far back", "error", err)
	}
}

// OpenAt opens the snapshot that was taken at an index.
func (s *Snapshots) OpenAt(index uint64) (io.ReadCloser, error) {
	if path, kept := s.Kept()[index]; kept {
		return os.Open(path)
	}
	meta, latest, err := s.Open("") // a snapshot that a leader sent has no link
	if err == nil && meta.Index != index {
		_ = latest.Close()
		return nil, fs.ErrNotExist
	}
	return latest, err
}
