package mpi

import (
	"context"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/pmi"
	"xce/agent/supervisor/socket"
)

// A supervisor cannot call other hosts. So its agent relays each barrier to the leader, which forwards it to the
// supervisor of the step's first host. Only supervisors keep state, and they repeat a call until it is answered, so
// agents may restart and leaders may change.

// relayCall is one attempt to send a barrier request. Its answer is nil if no reply came.
type relayCall struct {
	ctx     context.Context
	request internode.BarrierRequest
	answer  chan *internode.BarrierReply
}

// ServeRelay waits for a barrier request, sends it to the agent, and passes the agent's reply back. Each
// connection carries one request.
func (h *Host) ServeRelay(agent *socket.Conn) {
	var reply *internode.BarrierReply
	done := make(chan struct{})
	go func() {
		defer close(done)
		if agent.Receive(&reply) != nil {
			reply = nil
		}
	}()
	select {
	case <-done:
	case call := <-h.calls:
		defer context.AfterFunc(call.ctx, func() { agent.Close() })()
		if agent.Send(call.request) != nil {
			agent.Close()
		}
		<-done
		call.answer <- reply
	}
}

// callLeader sends a barrier request through the agent. It returns nil if no reply came.
func (h *Host) callLeader(ctx context.Context, request internode.BarrierRequest) *internode.BarrierReply {
	call := relayCall{ctx, request, make(chan *internode.BarrierReply, 1)}
	select {
	case h.calls <- call:
		return <-call.answer
	case <-ctx.Done():
		return nil
	}
}

// barrierTTL is how long a barrier is kept after its last call, for a host that has missed the result.
const barrierTTL = 5 * time.Minute

// barrier collects the arrivals of a step's hosts. It does not depend on this host's own tasks, which may not have
// started yet or may have ended.
type barrier struct {
	pmi.Coordinator
	passed chan struct{} // closed and replaced at the end of each round
	expiry *time.Timer
}

// Gather adds a host's arrival to a barrier, and waits up to api.MaxHold for the others. It runs on the step's first host.
func (h *Host) Gather(request internode.HostBarrierRequest) *internode.BarrierReply {
	id := stepID{request.Run, request.Step}
	h.mu.Lock()
	defer h.mu.Unlock()
	b := h.barriers[id]
	if b == nil {
		b = &barrier{passed: make(chan struct{}), expiry: time.AfterFunc(barrierTTL, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.barriers, id)
		})}
		h.barriers[id] = b
	}
	b.expiry.Reset(barrierTTL)

	_, passedBefore := b.Result(request.Round)
	if !b.Arrive(pmi.Arrival{Round: request.Round, Host: request.Host, Ranks: request.Ranks, Size: request.Size, Puts: request.Puts}) {
		return &internode.BarrierReply{Failure: pmi.TooManyKeys}
	}
	switch _, passed := b.Result(request.Round); {
	case passed && !passedBefore:
		close(b.passed)
		b.passed = make(chan struct{})
	case !passed && !request.NoWait:
		next := b.passed
		h.mu.Unlock()
		select {
		case <-next:
		case <-time.After(api.MaxHold):
		}
		h.mu.Lock()
	}
	var reply internode.BarrierReply
	reply.Puts, reply.Passed = b.Result(request.Round)
	return &reply
}
