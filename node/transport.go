package node

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"xce/node/wait"
)

const (
	callTimeout     = 5 * time.Second
	pooledConns     = 3 // to each peer: entries, heartbeats and probes
	retryEvery      = 100 * time.Millisecond
	storeAgainAfter = 500 * time.Millisecond
	// bytesPerCall lets a follower on a slow link catch up, within callTimeout each time.
	bytesPerCall = 2 << 20
)

// transport is Raft's network transport, made quick to recover from a peer's
// absence. It also knows which peers answer.
type transport struct {
	*raft.NetworkTransport
	ctx       context.Context
	id        raft.ServerID
	log       hclog.Logger
	logs      *logStore
	snapshots *snapshotStore

	inbox chan raft.RPC
	raft  *raft.Raft
	ready chan struct{} // closed once raft is set

	moving sync.Map // the new address of a server, while that is being logged
	// resigned is the last term that this node gave up. Raft may lead on in it while
	// it waits for the disk, but nothing of that term is sent.
	resigned atomic.Uint64

	mu       sync.Mutex
	contacts map[raft.ServerID]contact
}

func newTransport(ctx context.Context, config Config, logs *logStore, snapshots *snapshotStore) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:          streams{ctx, config},
			Logger:          quietLogger(config.Log.Named("raft")),
			MaxPool:         pooledConns,
			MaxRPCsInFlight: 1, // no pipeline: the leader writes one entry at a time
			Timeout:         callTimeout,
		}),
		ctx: ctx, id: raft.ServerID(config.Name), log: config.Log, logs: logs, snapshots: snapshots,
		inbox: make(chan raft.RPC), ready: make(chan struct{}), contacts: map[raft.ServerID]contact{},
	}
}

// AppendEntries keeps trying to replicate for as long as Raft would. Raft itself
// backs off to ten seconds, in which a controller that is back is no use.
func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	<-t.ready
	request.Entries = fitCall(request.Entries) // Raft goes by what is left in the request
	for address := target; ; {
		if request.Term == t.resigned.Load() {
			return errDeposed
		}
		err := t.persist(func() error { return t.NetworkTransport.AppendEntries(id, address, request, reply) })
		t.note(id, request, reply, err)
		if next, moving := t.moving.Load(id); moving && next != target && !isHeartbeat(request) {
			// After a success, Raft would read the server's record as it is being replaced.
			return errors.New("its address is changing")
		}
		if err == nil && !isHeartbeat(request) && cannotStore(request, reply) {
			reply.NoRetryBackoff = wait.Sleep(t.ctx, storeAgainAfter)
		}
		if err == nil || isHeartbeat(request) || !wait.Sleep(t.ctx, retryEvery) {
			return err
		}
		server, member := findServer(t.servers(), string(id))
		if !member || !t.leads(request.Term) {
			return err
		}
		address = server.Address
	}
}

// cannotStore tells a follower whose disk refuses entries from one that has a later term, or lacks earlier ones.
func cannotStore(request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) bool {
	return !reply.Success && !reply.NoRetryBackoff && reply.Term == request.Term
}

func fitCall(entries []*raft.Log) []*raft.Log {
	size := 0
	for i, entry := range entries {
		if size += len(entry.Data); size > bytesPerCall && i > 0 {
			return entries[:i]
		}
	}
	return entries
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
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(t.id), Addr: []byte(t.LocalAddr())}
}

func (t *transport) servers() []raft.Server { return t.raft.GetConfiguration().Configuration().Servers }

// lastEntry is the end of the log, or of the snapshot if that is later.
func (t *transport) lastEntry() position {
	covered := t.snapshots.covered()
	if last := t.logs.last.Load(); last != nil && last.index > covered.index {
		return *last
	}
	return covered
}

// leads reports whether this node still leads a term that it has led.
func (t *transport) leads(term uint64) bool {
	return t.raft.State() == raft.Leader && t.raft.CurrentTerm() == term && t.resigned.Load() != term
}

func (t *transport) leading() bool { return t.leads(t.raft.CurrentTerm()) }
