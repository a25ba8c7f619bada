package node

// Stats is what a controller knows of its own Raft and its own work.
type Stats struct {
	Term        uint64
	CommitIndex uint64
	// These cover the terms in which it has led.
	Commits, Passes Timings
}

// Stats waits for nothing, so it answers with no quorum too.
func (n *Node) Stats() Stats {
	return Stats{Term: n.raft.CurrentTerm(), CommitIndex: n.raft.CommitIndex(), Commits: n.commits.read(), Passes: n.passes.read()}
}
