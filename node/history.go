package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/state"
)

// ErrCompacted says that the log no longer holds an entry.
var ErrCompacted = errors.New("the log no longer reaches back that far")

// Logged calls visit with each applied entry of commands from after one index up
// to another, until it returns false. It returns the last index that it passed.
func (n *Node) Logged(after, upTo uint64, visit func(index uint64, data []byte) bool) (uint64, error) {
	for more := true; more && after < upTo; after++ {
		var entry raft.Log
		if err := n.logs.read(after+1, &entry); errors.Is(err, raft.ErrLogNotFound) {
			return after, ErrCompacted
		} else if err != nil {
			return after, err
		}
		more = entry.Type != raft.LogCommand || visit(entry.Index, entry.Data)
	}
	return after, nil
}

// Before returns the latest stored state that is no later than a time and from
// which the log is whole up to a view. Failing that, it returns the earliest, which
// may be the view itself, but is never from before a restore. The log goes on after
// the index that it also returns.
func (n *Node) Before(when time.Time, view *state.State) (*state.State, uint64, error) {
	kept, best := n.snapshots.kept(), view.Index
	for index := view.Index; index > view.LastBreak(); index-- {
		var entry raft.Log
		if n.logs.read(index, &entry) != nil {
			break
		}
		if _, stored := kept[index-1]; stored || index == 1 {
			if best = index - 1; !entry.AppendedAt.After(when) {
				break
			}
		}
	}
	switch best {
	case view.Index:
		return view, best, nil
	case 0:
		return state.New(), 0, nil
	}
	file, err := os.Open(kept[best])
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, ErrCompacted
	} else if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	start, err := fsm.ReadSnapshot(file)
	if err != nil {
		return nil, 0, fmt.Errorf("the snapshot %s %w", file.Name(), err)
	}
	return start, best, nil
}

// keptName is a second name for a snapshot, with its index, under which it
// outlives being the latest. Only recordings read it.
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
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, latest := s.kept(), s.latest.Index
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
