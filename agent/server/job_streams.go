package server

import (
	"cmp"
	"context"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/fsm/state"
)

// hostPatience is how long a host has to answer, beyond the time that it may hold a call.
const hostPatience = 3 * time.Second

func (s *Server) readTask(ctx context.Context, c *call, request api.ReadRequest) (api.ReadReply, error) {
	if request.Offset < 0 {
		return api.ReadReply{}, invalid("the offset cannot be negative")
	}
	output := api.ReadReply{Chunks: []api.Chunk{}}
	over, err := s.reachTask(ctx, c, request.StepID, request.Rank, func(ctx context.Context, host string, id model.TaskID) error {
		reply, err := callNode(ctx, s, host, internode.HostRead, internode.HostReadRequest{Task: id, Offset: request.Offset})
		output.Chunks, output.EOF = append(output.Chunks, reply.Chunks...), reply.EOF
		return err
	})
	if over { // EOF would pass a part of the output off as the whole
		return output, model.Errorf(model.NotFound, "its host holds no more of it")
	}
	return output, err
}

func (s *Server) writeTask(ctx context.Context, c *call, request api.WriteRequest) (api.WriteReply, error) {
	if request.Offset < 0 || len(request.Data) > api.MaxChunk {
		return api.WriteReply{}, invalid("input goes in pieces of up to %d bytes, at offsets from 0", api.MaxChunk)
	}
	written := api.WriteReply{Offset: request.Offset}
	over, err := s.reachTask(ctx, c, request.StepID, request.Rank, func(ctx context.Context, host string, id model.TaskID) error {
		if known := c.Leadership.View().Host(host); request.Rank > 0 && len(request.Data) > 0 && known != nil && known.Format < model.Format2 {
			return invalid("%s: host %s gives input only to rank 0", wire.TooNew, host)
		}
		reply, err := callNode(ctx, s, host, internode.HostWrite, internode.HostWriteRequest{Task: id, Input: request.Input})
		if err == nil {
			written = reply
		}
		return err
	})
	written.Closed = written.Closed || over
	return written, err
}

// reachTask has try call a task's host, again if the task has yet to arrive
// there. It reports whether the task is over, with nothing left of its streams.
func (s *Server) reachTask(ctx context.Context, c *call, step api.StepID, rank uint32,
	try func(ctx context.Context, host string, id model.TaskID) error) (over bool, err error) {
	target, _, err := c.readElement(ctx, step.ID)
	if err != nil {
		return false, err
	}
	bounded, release := context.WithTimeout(ctx, 2*api.MaxHold+hostPatience)
	defer release()
	for tries := newPoll(); ; {
		// The view comes first: a task that had ended by then cannot be yet to arrive.
		view := c.Leadership.View()
		host, id, err := c.findTask(view, target, step, rank)
		if err != nil {
			return false, err
		}
		live := view.Task(host, id) != nil
		if !live && givenUp(view, host) {
			return true, nil
		}
		switch err := try(bounded, host, id); {
		case model.KindOf(err) != model.NotFound:
			return false, err
		case !live:
			return true, nil
		case !tries.again(ctx, nil):
			return false, ctx.Err()
		}
	}
}

// findTask returns the host and id of a task that a client may attach to.
func (c *call) findTask(view *state.State, target model.Target, name api.StepID, rank uint32) (host string, id model.TaskID, err error) {
	e, err := c.element(view, target)
	if err != nil {
		return "", id, err
	}
	if !placedAs(e, name) {
		return "", id, model.Errorf(model.NotFound, "that placement of job %s is gone", target)
	}
	step := view.Step(e.Run.ID.Ref, name.Step)
	if step == nil {
		return "", id, errNoStep(name)
	}
	if int(rank) >= len(step.Shares) {
		return "", id, errNoRank(target, rank, step)
	}
	if known := step.Number == 0 || step.Launch != nil; known && !cmp.Or(step.Launch, e.Job.Launch).Attach {
		return "", id, invalid("step %d of job %s was not started with attach, so it writes only to files; see xce job logs", step.Number, target)
	}
	return e.Run.Allocation.Shares[step.Shares[rank]].Host, model.TaskID{Run: e.Run.ID, Step: step.Number, Rank: rank}, nil
}

func errNoRank(target model.Target, rank uint32, step *model.Step) error {
	if len(step.Shares) == 1 {
		return model.Errorf(model.NotFound, "job %s has no rank %d; its command runs once, as rank 0", target, rank)
	}
	return model.Errorf(model.NotFound, "job %s has no rank %d; its ranks are 0 to %d", target, rank, len(step.Shares)-1)
}

// givenUp reports whether the cluster has stopped waiting for a host's tasks.
func givenUp(view *state.State, name string) bool {
	host := view.Host(name)
	return host == nil || host.Absent && host.Doubt != 0
}
