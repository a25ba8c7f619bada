package node

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/fsm/state"
)

// ErrCompacted says that the log no longer holds an entry.
var ErrCompacted = errors.New("the log no longer reaches back that far")

// Logged calls visit with each applied command entry whose index is in (after, upTo],
// until visit returns false. It returns the last index that it read.
func (n *Node) Logged(after, upTo uint64, visit func(index uint64, data []byte) bool) (uint64, error) {
	for more := true; more && after < upTo; after++ {
		var entry raft.Log
		if err := n.store.Log.Read(after+1, &entry); errors.Is(err, raft.ErrLogNotFound) {
			return after, ErrCompacted
		} else if err != nil {
			return after, err
		}
		more = entry.Type != raft.LogCommand || visit(entry.Index, entry.Data)
	}
	return after, nil
}

// StoredIndexes lists, oldest first, the indexes at which a state is stored and from
// which the log is complete. It is never empty: 0 stands for the state before any entry.
func (n *Node) StoredIndexes() ([]uint64, error) {
	first, err := n.store.Log.FirstIndex()
	indexes := []uint64{n.store.Snapshots.Meta().Index}
	if first == 1 {
		indexes = append(indexes, 0)
	}
	for index := range n.store.Snapshots.Kept() {
		if first != 0 && index+1 >= first {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes), err
}

// StateAt reads the state at one of the StoredIndexes. If its snapshot has since been removed, the error is ErrCompacted.
func (n *Node) StateAt(storedAt uint64) (*state.State, error) {
	if storedAt == 0 {
		return state.New(), nil
	}
	source, err := n.store.Snapshots.OpenAt(storedAt)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrCompacted
	} else if err != nil {
		return nil, err
	}
	defer source.Close()
	stored, err := fsm.ReadSnapshot(source)
	if err != nil {
		return nil, fmt.Errorf("the snapshot at index %d %w", storedAt, err)
	}
	return stored, nil
}

// StateBefore returns the state from which to replay the log since a time, and that state's index. It is the latest
// stored state from before that time, or else the earliest that the log still reaches, which may be view itself.
// It is never from before the cluster's last restore from a backup.
func (n *Node) StateBefore(when time.Time, view *state.State) (*state.State, uint64, error) {
	kept, best := n.store.Snapshots.Kept(), view.Index
	for index := view.Index; index > view.LastRestoreIndex(); index-- {
		var entry raft.Log
		if n.store.Log.Read(index, &entry) != nil {
			break
		}
		if _, stored := kept[index-1]; stored || index == 1 {
			if best = index - 1; !entry.AppendedAt.After(when) {
				break
			}
		}
	}
	if best == view.Index {
		return view, best, nil
	}
	start, err := n.StateAt(best)
	return start, best, err
}
