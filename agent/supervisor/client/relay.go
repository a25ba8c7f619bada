package client

import (
	"cmp"
	"context"
	"sync"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/socket"
	"xce/fsm/model"
)

// RelayBarriers passes the MPI barriers of the supervisor in dir to call, and returns the replies, until ctx ends. It runs in the agent.
func RelayBarriers(ctx context.Context, dir string, call func(context.Context, internode.BarrierRequest) (internode.BarrierReply, error)) {
	var calls sync.WaitGroup
	defer calls.Wait()
	for lastContact := time.Now(); ctx.Err() == nil; {
		supervisor, request, err := nextBarrier(ctx, dir)
		if err != nil { // no supervisor is running, or it is too old to support Relay
			select {
			case <-ctx.Done():
			case <-time.After(clock.Backoff(lastContact) + time.Second/10):
			}
			continue
		}
		lastContact = time.Now()
		calls.Go(func() {
			defer supervisor.Close()
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go func() {
				_, _ = supervisor.Read(make([]byte, 1)) // returns when the supervisor hangs up
				cancel()
			}()
			if reply, err := call(ctx, request); err == nil {
				_ = supervisor.SetDeadline(time.Now().Add(sendTimeout))
				_ = supervisor.Send(reply) // if this fails, the supervisor asks again
			}
		})
	}
}

// nextBarrier waits until the supervisor has a barrier to pass on.
func nextBarrier(ctx context.Context, dir string) (supervisor *socket.Conn, request internode.BarrierRequest, err error) {
	conn, err := dial(ctx, dir)
	if err != nil {
		return nil, request, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if supervisor, err = socket.Open(conn, socket.Request{Relay: true}, &request); err != nil {
		conn.Close()
	}
	return supervisor, request, err
}

// Gather waits up to api.MaxHold for all of a step's hosts to reach a barrier. It runs in the agent of the step's first host.
func Gather(ctx context.Context, dir string, request internode.HostBarrierRequest) (internode.BarrierReply, error) {
	reply, err := exchange(ctx, dir, socket.Request{Gather: &request}, 2*api.MaxHold)
	if err != nil || reply.Barrier == nil {
		return internode.BarrierReply{}, cmp.Or(ctx.Err(), model.Errorf(model.Unavailable, "the supervisor does not answer: %v", err))
	}
	return *reply.Barrier, nil
}
