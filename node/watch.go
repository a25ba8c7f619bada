package node

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"xce/node/wait"
)

// No single setting of Raft's timeouts suits both a quiet machine and a starved one:
// a leader's lease is fixed at the start, and no follower may give up sooner. So
// they are long, and a last resort, and the watch says when to hold an election.
// It can only ever be early or late: who wins is still up to Raft.
const (
	raftTimeout   = 5 * time.Second
	leastPatience = 700 * time.Millisecond
	forgetOver    = 15 * time.Second // how slowly patience shrinks again

	lookEvery = 50 * time.Millisecond
	// askAfter is longer than an idle leader's pauses. Asking tells a leader that has
	// died, and refuses the call, from one that is only slow.
	askAfter = 150 * time.Millisecond
	// restEvery is the pace where nothing is urgent: of a leader's looks, and of
	// calls to a peer that is down.
	restEvery = 200 * time.Millisecond
)

// watch has this controller stand for election once it and a majority miss the leader.
type watch struct {
	*transport

	// missed is Raft's last contact with a leader, if the watch has given up on that one.
	missed atomic.Pointer[time.Time]
	// latest is the leader with the highest term that has answered the watch.
	latest atomic.Pointer[answer]

	// The rest belongs to run.
	patience time.Duration
	contact  time.Time // Raft's, at the last look
	followed time.Time // the last look at which this node did not lead
	vigil    *vigil
	asking   map[raft.ServerID]bool // at most one call each, so a silent peer piles up none
	answers  chan answer
}

// vigil is what has been learned since a leader was last heard.
type vigil struct {
	silence  time.Duration // less any time in which this process did not run
	deserted bool          // the leader is dead, or has stepped down
	backers  map[raft.ServerID]bool
}

type answer struct {
	raft.RequestPreVoteResponse
	err     error
	from    raft.ServerID
	address raft.ServerAddress
	vigil   *vigil // in which it was asked
}

func newWatch(t *transport) *watch {
	w := &watch{transport: t, patience: leastPatience, asking: map[raft.ServerID]bool{}, answers: make(chan answer)}
	w.restart()
	w.vigil.deserted = true // there is no leader to wait for yet
	return w
}

func (w *watch) run() {
	for pause := time.Duration(0); w.ctx.Err() == nil; {
		began := time.Now()
		w.listen(time.After(pause))
		took := time.Since(began)
		w.patience = adapt(w.patience, took, took-pause)
		w.vigil.silence += min(took, 2*lookEvery)
		pause = w.look()
	}
}

// adapt returns the patience after some time has passed, and with it a delay that
// proved harmless. One delay can only double it, so one long pause is soon forgotten.
func adapt(patience, passed, delay time.Duration) time.Duration {
	faded := patience - patience*min(passed, time.Second)/forgetOver
	return min(max(leastPatience, faded, 3*delay), 2*patience, raftTimeout)
}

func (w *watch) listen(until <-chan time.Time) {
	for {
		select {
		case a := <-w.answers:
			delete(w.asking, a.from)
			if a.vigil == w.vigil {
				w.hear(a)
			}
		case <-until:
			return
		case <-w.ctx.Done():
			return
		}
	}
}

// look returns the pause until the next.
func (w *watch) look() time.Duration {
	voters := votersOf(w.servers())
	leading := w.leading()
	w.logs.alone.Store(len(voters) == 1 && voters[0].ID == w.id || leading && !w.hasSuccessor())
	if leading {
		w.restart()
		if !w.isMajority(voters, func(id raft.ServerID) bool { return !w.refusedSince(id, w.followed) }) {
			w.standDown(w.raft.CurrentTerm()) // so that commands are refused, not left in doubt
		}
		return restEvery
	}
	if term := w.resigned.Load(); w.raft.State() == raft.Leader && w.raft.CurrentTerm() == term {
		w.standDown(term)
	}
	w.followed = time.Now()
	if contact := w.raft.LastContact(); !contact.Equal(w.contact) {
		w.contact = contact
		w.heard()
	}
	switch address, leader := w.leader(); {
	case w.vigil.deserted || w.vigil.silence >= w.patience:
		w.missed.Store(new(w.contact))
		for _, voter := range voters {
			w.ask(voter.ID, voter.Address)
		}
		w.standIfBacked()
	case leader != "" && w.vigil.silence >= askAfter:
		w.ask(leader, address)
	}
	return lookEvery
}

func (w *watch) heard() {
	w.patience = adapt(w.patience, 0, w.vigil.silence)
	w.restart()
}

func (w *watch) restart() {
	w.vigil = &vigil{backers: map[raft.ServerID]bool{}}
	w.missed.Store(nil)
}

// leader is Raft's, unless a later one has answered. While its disk hangs Raft
// learns of no new term, and this node's worker must still reach the leader.
func (w *watch) leader() (raft.ServerAddress, raft.ServerID) {
	if latest := w.latest.Load(); latest != nil && latest.Term > w.raft.CurrentTerm() {
		return latest.address, latest.from
	}
	if address, id := w.raft.LeaderWithID(); id != w.id || w.leading() {
		return address, id
	}
	return "", ""
}

// missesLeader is safe to call from any goroutine.
func (w *watch) missesLeader() bool {
	missed := w.missed.Load()
	return missed != nil && missed.Equal(w.raft.LastContact()) && !w.leading()
}

// ask sends a pre-vote for term 0, which Raft never does, and which reply answers.
func (w *watch) ask(id raft.ServerID, address raft.ServerAddress) {
	if id == w.id || w.asking[id] {
		return
	}
	w.asking[id] = true
	last, a, urgent := w.lastEntry(), answer{from: id, address: address, vigil: w.vigil}, w.missed.Load() == nil
	go func() {
		request := raft.RequestPreVoteRequest{RPCHeader: w.header(), LastLogTerm: last.term, LastLogIndex: last.index}
		if a.err = w.RequestPreVote(id, address, &request, &a.RequestPreVoteResponse); a.err != nil && !urgent {
			wait.Sleep(w.ctx, restEvery)
		}
		select {
		case w.answers <- a:
		case <-w.ctx.Done():
		}
	}()
}

// reply gives this node's term if it leads, and says whether it backs the caller.
// Of two that ask each other, only one is backed, so votes are seldom split. A node
// whose disk hangs could store no vote, and one with any other fault lets the caller go first.
func (w *watch) reply(request *raft.RequestPreVoteRequest) *raft.RequestPreVoteResponse {
	reply := &raft.RequestPreVoteResponse{RPCHeader: w.header()}
	if term := w.raft.CurrentTerm(); w.leads(term) {
		reply.Term = term
	}
	caller, last := raft.ServerID(request.ID), w.lastEntry()
	_, votes := findServer(votersOf(w.servers()), string(caller))
	ahead := cmp.Or(cmp.Compare(request.LastLogTerm, last.term), cmp.Compare(request.LastLogIndex, last.index))
	reply.Granted = votes && w.missesLeader() && !w.logs.disk.hangs() &&
		(ahead > 0 || ahead == 0 && (caller < w.id || w.logs.disk.fault() != nil))
	return reply
}

func (w *watch) hear(a answer) {
	if a.err == nil && a.Term != 0 && a.Term >= w.raft.CurrentTerm() {
		if latest := w.latest.Load(); latest == nil || a.Term > latest.Term {
			w.latest.Store(&a)
		}
		w.heard()
		return
	}
	if _, leader := w.leader(); a.from == leader && (a.err == nil || errors.Is(a.err, syscall.ECONNREFUSED)) {
		w.vigil.deserted = true
	}
	w.vigil.backers[a.from] = a.err == nil && a.Granted
	w.standIfBacked()
}

// standIfBacked does not ask that this node votes. If its removal is in its own
// log alone, nobody else can win, and it must lead until that is committed.
func (w *watch) standIfBacked() {
	if !w.missesLeader() || !w.mayStand() || !w.isMajority(votersOf(w.servers()), func(id raft.ServerID) bool { return w.vigil.backers[id] }) {
		return
	}
	// A candidate would wait out its timeout. Only a later term makes it a follower again.
	if w.raft.State() == raft.Candidate && !w.standDown(w.raft.CurrentTerm()+1) {
		return
	}
	if w.tell(&raft.TimeoutNowRequest{RPCHeader: w.header()}) {
		w.patience = adapt(w.patience, 0, w.patience) // in case the election is slow
		w.restart()
	}
}

// mayStand keeps a node with a faulty disk out of elections. Only a write shows that the log
// can be written again, so once probes pass, it stands if nobody else has.
func (w *watch) mayStand() bool {
	d := &w.logs.disk
	return d.fault() == nil || !d.hangs() && d.probeErr.get() == nil && w.vigil.silence >= raftTimeout/2
}

// isMajority counts this node, and the other voters that pass a test.
func (w *watch) isMajority(voters []raft.Server, passes func(raft.ServerID) bool) bool {
	count := 0
	for _, voter := range voters {
		if voter.ID == w.id || passes(voter.ID) {
			count++
		}
	}
	return count > len(voters)/2
}

// standDown makes Raft a follower, with a heartbeat from no leader.
func (w *watch) standDown(term uint64) bool {
	return w.tell(&raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: term})
}

// tell makes a call on this node's own Raft, unless that is busy: later, the call might be out of date.
// It does not wait for a Raft that then waits for the disk.
func (w *watch) tell(command any) bool {
	done := make(chan raft.RPCResponse, 1)
	ctx, cancel := context.WithTimeout(w.ctx, slowAfter)
	defer cancel()
	return w.offer(raft.RPC{Command: command, RespChan: done}, lookEvery) && wait.Receive(ctx, done)
}
