package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	callTimeout = 5 * time.Second
	pooledConns = 3 // to each peer: entries, heartbeats and probes
	retryEvery  = 100 * time.Millisecond
	aliveWithin = time.Second
)

// transport is Raft's network transport, made quick to recover from a peer's
// absence. It also knows which peers answer.
type transport struct {
	*raft.NetworkTransport
	ctx       context.Context
	name      string
	log       hclog.Logger
	snapshots *snapshotStore

	inbox chan raft.RPC
	raft  *raft.Raft    // set by serve
	ready chan struct{} // closed by serve

	moving sync.Map // the new address of a server, while that is being logged

	mu       sync.Mutex
	contacts map[raft.ServerID]contact
}

// contact is how the last call to a peer went.
type contact struct {
	at     time.Time
	failed bool
}

func newTransport(ctx context.Context, config Config, snapshots *snapshotStore) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:          streams{ctx, config},
			Logger:          quietLogger(config.Log.Named("raft")),
			MaxPool:         pooledConns,
			MaxRPCsInFlight: 1, // no pipeline: the leader writes one entry at a time
			Timeout:         callTimeout,
		}),
		ctx: ctx, name: config.Name, log: config.Log, snapshots: snapshots,
		inbox: make(chan raft.RPC), ready: make(chan struct{}), contacts: map[raft.ServerID]contact{},
	}
}

// AppendEntries keeps trying to replicate for as long as Raft would. Raft itself
// backs off to ten seconds, in which a controller that is back is no use.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	<-t.ready
	isHeartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for address := target; ; {
		err := t.persist(func() error { return t.NetworkTransport.AppendEntries(id, address, request, reply) })
		t.note(id, err)
		if next, moving := t.moving.Load(id); moving && next != target && !isHeartbeat {
			// After a success, Raft would read the server's record as it is being replaced.
			return errors.New("its address is changing")
		}
		if err == nil || isHeartbeat || !receive(t.ctx, time.After(retryEvery)) {
			return err
		}
		server, member := findServer(t.raft.GetConfiguration().Configuration().Servers, string(id))
		if !member || !t.leads(request.Term) {
			return err
		}
		address = server.Address
	}
}

func (t *transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestPreVoteRequest, reply *raft.RequestPreVoteResponse) error {
	return t.persist(func() error { return t.NetworkTransport.RequestPreVote(id, target, request, reply) })
}

func (t *transport) RequestVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestVoteRequest, reply *raft.RequestVoteResponse) error {
	return t.persist(func() error { return t.NetworkTransport.RequestVote(id, target, request, reply) })
}

// persist gets a call past pooled connections to a peer that has since restarted,
// each of which would otherwise cost an election. Those fail at once.
func (t *transport) persist(call func() error) error {
	began := time.Now()
	err := call()
	for i := 0; i < pooledConns && err != nil && time.Since(began) < retryEvery; i++ {
		err = call()
	}
	return err
}

// heartbeat reports whether a server accepts this node as the leader of a term.
func (t *transport) heartbeat(server raft.Server, term uint64) bool {
	request := raft.AppendEntriesRequest{RPCHeader: t.header(), Term: term}
	var reply raft.AppendEntriesResponse
	return t.AppendEntries(server.ID, server.Address, &request, &reply) == nil && reply.Success && reply.Term == term
}

func (t *transport) header() raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.name), Addr: []byte(t.LocalAddr())}
}

// leads reports whether this node still leads a term that it has led.
func (t *transport) leads(term uint64) bool {
	return t.raft.State() == raft.Leader && t.raft.CurrentTerm() == term
}

func (t *transport) note(id raft.ServerID, err error) {
	t.mu.Lock()
	last := t.contacts[id]
	t.contacts[id] = contact{at: time.Now(), failed: err != nil}
	t.mu.Unlock()
	switch {
	case err != nil && !last.failed && t.ctx.Err() == nil:
		t.log.Warn("a controller does not answer", "name", id, "error", err)
	case err == nil && last.failed:
		t.log.Info("a controller answers again", "name", id)
	}
}

func (t *transport) alive(id raft.ServerID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.contacts[id]
	return !last.failed && time.Since(last.at) < aliveWithin
}
