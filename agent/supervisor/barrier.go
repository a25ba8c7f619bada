package supervisor

import (
	"cmp"
	"context"
	"sync"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/pmi"
	"xce/fsm/model"
)

// A supervisor has no way to other hosts, so its agent takes each barrier to the leader, who takes it
// to the supervisor of the step's first host. Only supervisors keep anything, and they repeat a call
// until it is answered, so agents and leaders may come and go.

// RelayBarriers has call answer the barriers of the supervisor in dir, until ctx ends. It runs in the agent.
func RelayBarriers(ctx context.Context, dir string, call func(context.Context, internode.BarrierRequest) (internode.BarrierReply, error)) {
	var calls sync.WaitGroup
	defer calls.Wait()
	for answered := time.Now(); ctx.Err() == nil; {
		w, request, err := nextBarrier(ctx, dir)
		if err != nil { // there is no supervisor at present, or an older one
			select {
			case <-ctx.Done():
			case <-time.After(backoff(answered) + time.Second/10):
			}
			continue
		}
		answered = time.Now()
		calls.Go(func() {
			defer w.Close()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go func() {
				_, _ = w.Read(make([]byte, 1)) // until the supervisor loses interest
				cancel()
			}()
			if reply, err := call(ctx, request); err == nil {
				_ = w.SetDeadline(time.Now().Add(sendPatience))
				_ = w.send(reply) // or it asks again
			}
		})
	}
}

// nextBarrier leaves a connection open until the supervisor has a use for it.
func nextBarrier(ctx context.Context, dir string) (w *wire, request internode.BarrierRequest, err error) {
	conn, err := dial(ctx, dir)
	if err != nil {
		return nil, request, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if w, err = open(conn, opening{Relay: true}, &request); err != nil {
		conn.Close()
	}
	return w, request, err
}

// relayCall is one try of a barrier. Its answer is nil if there was none.
type relayCall struct {
	ctx     context.Context
	request internode.BarrierRequest
	answer  chan *internode.BarrierReply
}

// serveRelay spends an agent's connection on one call.
func (s *supervisor) serveRelay(w *wire) {
	var reply *internode.BarrierReply
	over := make(chan struct{})
	go func() {
		defer close(over)
		if w.receive(&reply) != nil {
			reply = nil
		}
	}()
	select {
	case <-over:
	case call := <-s.mpi.relay():
		defer context.AfterFunc(call.ctx, func() { w.Close() })()
		if w.send(call.request) != nil {
			w.Close()
		}
		<-over
		call.answer <- reply
	}
}

// askLeader returns nil if no answer came.
func (s *supervisor) askLeader(ctx context.Context, request internode.BarrierRequest) *internode.BarrierReply {
	call := relayCall{ctx, request, make(chan *internode.BarrierReply, 1)}
	select {
	case s.mpi.relay() <- call:
		return <-call.answer
	case <-ctx.Done():
		return nil
	}
}

// Meet waits up to api.MaxHold for all of a step's hosts to reach a barrier. It runs in the agent of the first.
func Meet(ctx context.Context, dir string, request internode.MeetRequest) (internode.BarrierReply, error) {
	reply, err := exchange(ctx, dir, opening{Meet: &request}, 2*api.MaxHold)
	if err != nil || reply.Barrier == nil {
		return internode.BarrierReply{}, cmp.Or(ctx.Err(), model.Errorf(model.Unavailable, "the supervisor does not answer: %v", err))
	}
	return *reply.Barrier, nil
}

// meetingLife is how long a meeting outlives its last call, for a host that has missed the result.
const meetingLife = 5 * time.Minute

// meeting does not depend on this host's tasks, which may be yet to come, or gone.
type meeting struct {
	pmi.Meeting
	passed chan struct{} // closed and replaced at the end of each round
	expiry *time.Timer
}

func (s *supervisor) meet(request internode.MeetRequest) *internode.BarrierReply {
	h, id := &s.mpi, stepID{request.Run, request.Step}
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.meetings[id]
	if m == nil {
		if h.meetings == nil {
			h.meetings = map[stepID]*meeting{}
		}
		m = &meeting{passed: make(chan struct{}), expiry: time.AfterFunc(meetingLife, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.meetings, id)
		})}
		h.meetings[id] = m
	}
	m.expiry.Reset(meetingLife)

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
