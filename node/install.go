package node

import (
	"io"

	"github.com/hashicorp/raft"

	"xce/fsm"
)

// installer drops the entries that a leader's snapshot covers. Raft would keep
// the last of them, and those of a deposed leader may never have been committed.
// Recordings, events and followers would later take them for history.
type installer struct {
	*fsm.FSM
	logs      raft.LogStore
	snapshots *snapshotStore
}

func (i installer) Restore(source io.ReadCloser) error {
	if err := i.logs.DeleteRange(0, i.snapshots.meta().Index); err != nil {
		return err
	}
	return i.FSM.Restore(source)
}
