package node

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"
)

// serve begins to pass incoming calls to Raft.
func (t *transport) serve(r *raft.Raft) {
	t.raft = r
	close(t.ready)
	go func() {
		for {
			select {
			case call := <-t.NetworkTransport.Consumer():
				t.deliver(call)
			case <-t.ctx.Done():
				return
			}
		}
	}()
}

func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

// deliver passes a call to Raft's main loop. Calls must not pile up while that
// waits for a full disk.
func (t *transport) deliver(call raft.RPC) {
	if request, ok := call.Command.(*raft.AppendEntriesRequest); ok {
		trim(request, t.snapshots.meta().Index)
	}
	select {
	case t.inbox <- call:
	case <-t.ctx.Done():
	case <-time.After(callTimeout / 2):
		if call.Reader != nil {
			_, _ = io.Copy(io.Discard, call.Reader)
		}
		call.Respond(nil, errors.New("it is waiting for its disk"))
	}
}

// SetHeartbeatHandler lets only routine heartbeats bypass the main loop. One that
// changed the term or the role there would race with the loop, and a deposed
// leader could stamp an entry with its successor's term.
func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(func(call raft.RPC) {
		<-t.ready
		if t.raft.State() == raft.Follower && t.raft.CurrentTerm() == call.Command.(*raft.AppendEntriesRequest).Term {
			handle(call)
		} else {
			t.deliver(call)
		}
	})
}

// trim fits a leader's request to a follower whose snapshot ends at covered.
//
// What a snapshot covers is committed, so it matches every leader's log. Raft
// looks for it in the follower's log all the same, and when it is not there, has
// the snapshot sent again for ever.
func trim(request *raft.AppendEntriesRequest, covered uint64) {
	// Beyond this request, the follower's log may hold entries that never committed.
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, request.PrevLogEntry+uint64(len(request.Entries)))
	if request.PrevLogEntry <= covered {
		request.Entries = request.Entries[min(covered-request.PrevLogEntry, uint64(len(request.Entries))):]
		request.PrevLogEntry, request.PrevLogTerm = 0, 0
	}
}
