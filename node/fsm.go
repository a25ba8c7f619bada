package node

import (
	"io"

	"github.com/hashicorp/raft"

	"xce/fsm"
)

// raftFSM is the FSM as Raft sees it.
type raftFSM struct {
	*fsm.FSM
	node *Node
}

func (f raftFSM) Apply(entry *raft.Log) any {
	f.node.applying.Begin()
	defer f.node.applying.End()
	return f.FSM.Apply(entry)
}

// Restore is called once a snapshot from the leader has been stored.
func (f raftFSM) Restore(source io.ReadCloser) error {
	f.node.store.BeforeRestore()
	return f.FSM.Restore(source)
}
