package node

import (
	"io"

	"github.com/hashicorp/raft"

	"xce/fsm"
)

// installer is the FSM as Raft sees it.
type installer struct {
	*fsm.FSM
	node  *Node
	cache raft.LogStore
}

func (i installer) Apply(entry *raft.Log) any {
	i.node.applying.Begin()
	defer i.node.applying.End()
	return i.FSM.Apply(entry)
}

// Restore is called once a leader's snapshot is in place.
func (i installer) Restore(source io.ReadCloser) error {
	i.node.logs.insist(func() error { return i.node.dropStale(i.cache) })
	return i.FSM.Restore(source)
}

// dropStale drops the entries that the snapshot covers, unless they lead up to it.
// Raft would keep the last of them, and those of a deposed leader may never have been
// committed. Recordings, events and followers would later take them for history.
func (n *Node) dropStale(logs raft.LogStore) error {
	covered := n.snapshots.covered()
	if first, err := logs.FirstIndex(); err != nil || first == 0 || first > covered.index || n.logs.holds(covered) {
		return err
	}
	return logs.DeleteRange(0, covered.index)
}
