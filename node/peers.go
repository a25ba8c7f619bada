package node

import (
	"errors"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
)

const (
	aliveWithin = 2 * time.Second
	// laggingAfter is how long a follower may go without holding all that is committed.
	laggingAfter = 10 * time.Second
)

// contact is what a leader knows of a peer.
type contact struct {
	at  time.Time // of the last call
	err error     // and how that went

	term    uint64    // in which the rest was learned
	unready time.Time // since when its disk has been slow or faulty; zero if it is not
	current time.Time // when it last held all that was committed
}

// note takes the outcome of a call.
func (t *transport) note(id raft.ServerID, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse, err error) {
	if isBusy(err) && !isHeartbeat(request) {
		return // its heartbeats say whether it is there
	}
	t.mu.Lock()
	last, now := t.contacts[id], time.Now()
	next := last
	if last.term != request.Term {
		next = contact{term: request.Term, current: now}
	}
	switch next.at, next.err = now, err; {
	case err != nil || !reply.Success:
	case !isHeartbeat(request):
		if request.PrevLogEntry+uint64(len(request.Entries)) >= request.LeaderCommitIndex {
			next.current = now
		}
	case !saysUnready(reply):
		next.unready = time.Time{}
	case next.unready.IsZero():
		next.unready = now
	}
	t.contacts[id] = next
	t.mu.Unlock()
	switch {
	case err != nil && last.err == nil && t.ctx.Err() == nil:
		t.log.Warn("a controller does not answer", "name", id, "error", err)
	case err == nil && last.err != nil:
		t.log.Info("a controller answers again", "name", id)
	}
}

func isHeartbeat(request *raft.AppendEntriesRequest) bool {
	return request.PrevLogEntry == 0 && len(request.Entries) == 0
}

// heartbeatReply also says whether this node's disk is ready, in a field that Raft
// reads only in a refusal.
func (t *transport) heartbeatReply(term uint64) *raft.AppendEntriesResponse {
	return &raft.AppendEntriesResponse{RPCHeader: t.header(), Term: term, Success: true, NoRetryBackoff: !t.logs.disk.ready()}
}

func saysUnready(reply *raft.AppendEntriesResponse) bool { return reply.NoRetryBackoff }

// isBusy goes by the text, which is all that comes back of a peer's error.
func isBusy(err error) bool { return err != nil && err.Error() == errBusy.Error() }

func (t *transport) contact(id raft.ServerID) contact {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.contacts[id]
}

func (c contact) alive() bool { return c.err == nil && time.Since(c.at) < aliveWithin }

// able reports whether a peer could store an entry or a vote now.
func (c contact) able() bool { return c.alive() && c.unready.IsZero() }

// fault says what is wrong with a peer that is there, or returns "".
func (c contact) fault() string {
	switch {
	case isBusy(c.err), c.alive() && !c.unready.IsZero() && time.Since(c.unready) >= hungAfter-slowAfter:
		return "it cannot write its log"
	case c.alive() && time.Since(c.current) >= laggingAfter:
		return "it lags behind the leader's log"
	}
	return ""
}

// refusedSince reports whether nothing listened at a peer's address, at the last call and after a time.
func (t *transport) refusedSince(id raft.ServerID, since time.Time) bool {
	last := t.contact(id)
	return errors.Is(last.err, syscall.ECONNREFUSED) && last.at.After(since)
}

// ablePeers counts the other voters that are able, and names the rest.
func (t *transport) ablePeers() (able int, unable []string, quorum int) {
	voters := votersOf(t.servers())
	for _, voter := range voters {
		switch {
		case voter.ID == t.id:
		case t.contact(voter.ID).able():
			able++
		default:
			unable = append(unable, string(voter.ID))
		}
	}
	return able, unable, len(voters)/2 + 1
}

// hasSuccessor reports whether the others could elect a leader without this one.
func (t *transport) hasSuccessor() bool {
	able, _, quorum := t.ablePeers()
	return able >= quorum
}

// missedForQuorum names the voters that are unable, if this leader can commit nothing without them.
func (t *transport) missedForQuorum() []string {
	if able, unable, quorum := t.ablePeers(); able+1 < quorum {
		return unable
	}
	return nil
}
