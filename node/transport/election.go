package transport

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"xce/node/store"
	"xce/node/wait"
)

// No single setting of Raft's timeouts suits both a quiet machine and a starved one: the leader's lease cannot be
// changed once Raft runs, and a follower's timeout may not be shorter. So Raft's timeouts are long, and only a
// fallback. The elector starts elections, by a timeout that adapts. It chooses only the moment: Raft's own rules still
// decide who wins.
const (
	RaftTimeout  = 5 * time.Second
	minTimeout   = 700 * time.Millisecond
	timeoutDecay = 15 * time.Second // how slowly the election timeout shrinks again

	tickEvery = 50 * time.Millisecond
	// pollAfter is how long a leader may be silent before it is polled. It is longer than an idle leader's pauses. A
	// poll distinguishes a leader that has died, and refuses the connection, from one that is only slow.
	pollAfter = 150 * time.Millisecond
	// idleEvery is the pause where nothing is urgent: between a leader's ticks, and
	// between polls of a peer that is down.
	idleEvery = 200 * time.Millisecond
)

// elector makes this controller a candidate once it and a majority have lost the leader.
type elector struct {
	*Transport

	// timedOut is nil until the election timeout expires or the leader is found gone. Then it is Raft's LastContact at that time.
	timedOut atomic.Pointer[time.Time]
	// newestLeader is the leader with the highest term that has answered the elector.
	newestLeader atomic.Pointer[pollReply]

	// Only run's goroutine uses the fields below.
	timeout       time.Duration
	contact       time.Time // Raft's LastContact, as of the last tick
	lastFollowing time.Time // the last tick at which this node did not lead
	round         *round
	polling       map[raft.ServerID]bool // at most one poll for each peer, so calls to an unresponsive one do not pile up
	replies       chan pollReply
}

// round is the election state since a leader was last heard.
type round struct {
	silence    time.Duration          // time without a leader, not counting time in which this process was paused
	leaderGone bool                   // the leader is dead, or has stepped down
	granted    map[raft.ServerID]bool // the peers whose polls say that they would vote for this node
}

type pollReply struct {
	raft.RequestPreVoteResponse
	err     error
	from    raft.ServerID
	address raft.ServerAddress
	round   *round // the round in which the poll was sent
}

func newElector(t *Transport) *elector {
	e := &elector{Transport: t, timeout: minTimeout, polling: map[raft.ServerID]bool{}, replies: make(chan pollReply)}
	e.newRound()
	e.round.leaderGone = true // there is no leader to wait for yet
	return e
}

func (e *elector) run() {
	for pause := time.Duration(0); e.ctx.Err() == nil; {
		began := time.Now()
		e.awaitReplies(time.After(pause))
		took := time.Since(began)
		e.timeout = adaptTimeout(e.timeout, took, took-pause)
		e.round.silence += min(took, 2*tickEvery)
		pause = e.tick()
	}
}

// adaptTimeout returns the next election timeout. It decays with the time passed, and rises to three times delay: a
// silence of the leader, or a late tick, that was no failure. One delay can at most double it, so one long pause is soon forgotten.
func adaptTimeout(timeout, passed, delay time.Duration) time.Duration {
	decayed := timeout - timeout*min(passed, time.Second)/timeoutDecay
	return min(max(minTimeout, decayed, 3*delay), 2*timeout, RaftTimeout)
}

func (e *elector) awaitReplies(until <-chan time.Time) {
	for {
		select {
		case reply := <-e.replies:
			delete(e.polling, reply.from)
			if reply.round == e.round {
				e.handleReply(reply)
			}
		case <-until:
			return
		case <-e.ctx.Done():
			return
		}
	}
}

// tick checks on the leader, polls or campaigns if that is due, and returns the pause until the next tick.
func (e *elector) tick() time.Duration {
	voters := Voters(e.Servers())
	leading := e.leading()
	e.store.Log.NoSuccessor.Store(len(voters) == 1 && voters[0].ID == e.id || leading && !e.HasSuccessor())
	if leading {
		e.newRound()
		if !e.isMajority(voters, func(id raft.ServerID) bool { return !e.refusedSince(id, e.lastFollowing) }) {
			e.stepDown(e.raft.CurrentTerm()) // so that commands are refused, not left with an unknown outcome
		}
		return idleEvery
	}
	if term := e.resigned.Load(); e.raft.State() == raft.Leader && e.raft.CurrentTerm() == term {
		e.stepDown(term)
	}
	e.lastFollowing = time.Now()
	if contact := e.raft.LastContact(); !contact.Equal(e.contact) {
		e.contact = contact
		e.heardLeader()
	}
	switch address, leader := e.leader(); {
	case e.round.leaderGone || e.round.silence >= e.timeout:
		e.timedOut.Store(new(e.contact))
		for _, voter := range voters {
			e.poll(voter.ID, voter.Address)
		}
		e.campaignIfGranted()
	case leader != "" && e.round.silence >= pollAfter:
		e.poll(leader, address)
	}
	return tickEvery
}

func (e *elector) heardLeader() {
	e.timeout = adaptTimeout(e.timeout, 0, e.round.silence)
	e.newRound()
}

func (e *elector) newRound() {
	e.round = &round{granted: map[raft.ServerID]bool{}}
	e.timedOut.Store(nil)
}

// leader returns the leader that Raft knows, unless one with a later term has answered a poll. While the disk hangs, Raft
// learns of no new term, and this node's worker must still reach the leader.
func (e *elector) leader() (raft.ServerAddress, raft.ServerID) {
	if newestLeader := e.newestLeader.Load(); newestLeader != nil && newestLeader.Term > e.raft.CurrentTerm() {
		return newestLeader.address, newestLeader.from
	}
	if address, id := e.raft.LeaderWithID(); id != e.id || e.leading() {
		return address, id
	}
	return "", ""
}

// LeaderAddr returns the leader's address, or "" if none is known.
func (t *Transport) LeaderAddr() string {
	if t.elector.leaderTimedOut() {
		return ""
	}
	address, _ := t.elector.leader()
	_, addr := store.SplitAddress(address)
	return addr
}

// leaderTimedOut is safe to call from any goroutine.
func (e *elector) leaderTimedOut() bool {
	timedOut := e.timedOut.Load()
	return timedOut != nil && timedOut.Equal(e.raft.LastContact()) && !e.leading()
}

// poll asks a peer whether it leads, or would vote for this node. It sends a pre-vote for
// term 0, which Raft never does. The peer's answerPoll handles it, and the peer's Raft does not see it.
func (e *elector) poll(id raft.ServerID, address raft.ServerAddress) {
	if id == e.id || e.polling[id] {
		return
	}
	e.polling[id] = true
	last, reply, urgent := e.store.LastEntry(), pollReply{from: id, address: address, round: e.round}, e.timedOut.Load() == nil
	go func() {
		request := raft.RequestPreVoteRequest{RPCHeader: e.header(), LastLogTerm: last.Term, LastLogIndex: last.Index}
		if reply.err = e.RequestPreVote(id, address, &request, &reply.RequestPreVoteResponse); reply.err != nil && !urgent {
			wait.Sleep(e.ctx, idleEvery)
		}
		select {
		case e.replies <- reply:
		case <-e.ctx.Done():
		}
	}()
}

// answerPoll returns this node's term if it leads, and says whether it would vote for the caller. Of two nodes that
// poll each other, only one is granted, so votes are seldom split. A node whose disk hangs grants nothing, since it
// could not store a vote. With any other disk fault, it grants a caller whose log equals its own.
func (e *elector) answerPoll(request *raft.RequestPreVoteRequest) *raft.RequestPreVoteResponse {
	reply := &raft.RequestPreVoteResponse{RPCHeader: e.header()}
	if term := e.raft.CurrentTerm(); e.Leads(term) {
		reply.Term = term
	}
	caller, last := raft.ServerID(request.ID), e.store.LastEntry()
	_, isVoter := FindServer(Voters(e.Servers()), string(caller))
	ahead := cmp.Or(cmp.Compare(request.LastLogTerm, last.Term), cmp.Compare(request.LastLogIndex, last.Index))
	reply.Granted = isVoter && e.leaderTimedOut() && !e.store.Log.Disk.Hangs() &&
		(ahead > 0 || ahead == 0 && (caller < e.id || e.store.Log.Disk.Fault() != nil))
	return reply
}

func (e *elector) handleReply(reply pollReply) {
	if reply.err == nil && reply.Term != 0 && reply.Term >= e.raft.CurrentTerm() {
		if newestLeader := e.newestLeader.Load(); newestLeader == nil || reply.Term > newestLeader.Term {
			e.newestLeader.Store(&reply)
		}
		e.heardLeader()
		return
	}
	if _, leader := e.leader(); reply.from == leader && (reply.err == nil || errors.Is(reply.err, syscall.ECONNREFUSED)) {
		e.round.leaderGone = true
	}
	e.round.granted[reply.from] = reply.err == nil && reply.Granted
	e.campaignIfGranted()
}

// campaignIfGranted starts an election if a majority would vote for this node. This node need not be a voter: if the
// entry that removes it is in its own log alone, nobody else can win, and it must lead until that entry is committed.
func (e *elector) campaignIfGranted() {
	if !e.leaderTimedOut() || !e.mayCampaign() || !e.isMajority(Voters(e.Servers()), func(id raft.ServerID) bool { return e.round.granted[id] }) {
		return
	}
	// A candidate would wait out its timeout. Only a later term makes it a follower again.
	if e.raft.State() == raft.Candidate && !e.stepDown(e.raft.CurrentTerm()+1) {
		return
	}
	if e.Campaign() {
		e.timeout = adaptTimeout(e.timeout, 0, e.timeout) // in case the election is slow
		e.newRound()
	}
}

// mayCampaign keeps a node with a faulty disk out of elections (hashicorp/raft issue 614). Only a write can clear a
// write error, so once its probes pass, the node campaigns if no other has for half of RaftTimeout.
func (e *elector) mayCampaign() bool {
	d := &e.store.Log.Disk
	return d.Fault() == nil || d.PassesProbes() && e.round.silence >= RaftTimeout/2
}

// isMajority reports whether this node, and the other voters that pass a test, are a majority of the voters.
func (e *elector) isMajority(voters []raft.Server, passes func(raft.ServerID) bool) bool {
	count := 0
	for _, voter := range voters {
		if voter.ID == e.id || passes(voter.ID) {
			count++
		}
	}
	return count > len(voters)/2
}

// Campaign has Raft start an election now, and reports whether it has.
func (t *Transport) Campaign() bool {
	return t.callSelf(&raft.TimeoutNowRequest{RPCHeader: t.header()})
}

// stepDown makes Raft a follower, by sending it a heartbeat that names no leader.
func (t *Transport) stepDown(term uint64) bool {
	return t.callSelf(&raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: term})
}

// callSelf sends an RPC to this node's own Raft. It gives up if Raft is busy, since a late RPC might be out of date.
// It also stops waiting for the reply after store.SlowAfter, in case Raft blocks on the disk.
func (t *Transport) callSelf(command any) bool {
	done := make(chan raft.RPCResponse, 1)
	ctx, cancel := context.WithTimeout(t.ctx, store.SlowAfter)
	defer cancel()
	return t.Offer(raft.RPC{Command: command, RespChan: done}, tickEvery) && wait.Receive(ctx, done)
}
