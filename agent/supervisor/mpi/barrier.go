package mpi

import (
	"context"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/pmi"
	"xce/agent/supervisor/socket"
)

// A supervisor has no way to other hosts, so its agent takes each barrier to the leader, who takes it
// to the supervisor of the step's first host. Only supervisors keep anything, and they repeat a call
// until it is answered, so agents and leaders may come and go.

// relayCall is one try of a barrier. Its answer is nil if there was none.
type relayCall struct {
	ctx     context.Context
	request internode.BarrierRequest
	answer  chan *internode.BarrierReply
}

// ServeRelay uses an agent's connection for one call to the leader.
func (h *Host) ServeRelay(w *socket.Conn) {
	var reply *internode.BarrierReply
	done := make(chan struct{})
	go func() {
		defer close(done)
		if w.Receive(&reply) != nil {
			reply = nil
		}
	}()
	select {
	case <-done:
	case call := <-h.calls:
		defer context.AfterFunc(call.ctx, func() { w.Close() })()
		if w.Send(call.request) != nil {
			w.Close()
		}
		<-done
		call.answer <- reply
	}
}

// callLeader returns nil if no answer came.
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

// barrier gathers the arrivals of a step's hosts. It does not depend on this host's tasks, which may be yet to come, or gone.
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
	m := h.barriers[id]
	if m == nil {
		m = &barrier{passed: make(chan struct{}), expiry: time.AfterFunc(barrierTTL, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.barriers, id)
		})}
		h.barriers[id] = m
	}
	m.expiry.Reset(barrierTTL)

	_, before := m.Result(request.Round)
	if !m.Arrive(pmi.Arrival{Round: request.Round, Host: request.Host, Ranks: request.Ranks, Size: request.Size, Puts: request.Puts}) {
		return &internode.BarrierReply{Failure: pmi.TooManyKeys}
	}
	switch _, passed := m.Result(request.Round); {
	case passed && !before:
		close(m.passed)
		m.passed = make(chan struct{})
	case !passed && !request.NoWait:
		next := m.passed
		h.mu.Unlock()
		select {
		case <-next:
		case <-time.After(api.MaxHold):
		}
		h.mu.Lock()
	}
	var reply internode.BarrierReply
	reply.Puts, reply.Passed = m.Result(request.Round)
	return &reply
}
