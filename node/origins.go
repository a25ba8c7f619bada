package node

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"xce/fsm"
	"xce/fsm/state"
)

// Origins lists, oldest first, the indexes at which a state is stored and from
// which the log goes on. It is never empty: 0 stands for the state before any entry.
func (n *Node) Origins() ([]uint64, error) {
	first, err := n.logs.FirstIndex()
	origins := []uint64{n.snapshots.meta().Index}
	if first == 1 {
		origins = append(origins, 0)
	}
	for index := range n.snapshots.kept() {
		if first != 0 && index+1 >= first {
			origins = append(origins, index)
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins), err
}

// StateAt reads the state at one of the Origins. If that has gone since, the error is ErrCompacted.
func (n *Node) StateAt(origin uint64) (*state.State, error) {
	if origin == 0 {
		return state.New(), nil
	}
	source, err := n.snapshots.openAt(origin)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrCompacted
	} else if err != nil {
		return nil, err
	}
	defer source.Close()
	stored, err := fsm.ReadSnapshot(source)
	if err != nil {
		return nil, fmt.Errorf("the snapshot at index %d %w", origin, err)
	}
	return stored, nil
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
