package jobs

import (
	"cmp"
	"context"
	"errors"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// errNotStarted is returned only without Follow. With it, the call waits instead.
var errNotStarted = model.Errorf(model.Conflict, "the job has not started, so it has no output yet; add --follow to wait for it")

// ReadLogs reads a piece of a job's output file, from the host that ran it.
func (s *Service) ReadLogs(ctx context.Context, c *rpc.Call, request api.LogsRequest) (api.LogsReply, error) {
	if request.Offset < 0 {
		return api.LogsReply{}, validate.Errorf("the offset cannot be negative")
	}
	target, _, err := readOwnedElement(ctx, c, request.ID)
	if err != nil {
		return api.LogsReply{}, err
	}
	for tries := newBackoff(); ; {
		changed := s.Node.FSM().JobChanged(target.Job)
		view := c.Leadership.View()
		e, err := ownedElement(c, view, target)
		if err != nil {
			return api.LogsReply{}, err
		}
		if e.Job.Array != nil {
			changed = nil // changes to the array's other elements would end the pause all the time
		}
		data, err := s.readOutput(ctx, view, e, target, request)
		if request.Follow && errors.Is(err, errNotStarted) {
			err = nil
		}
		// With Follow, also keep trying through a restart of the host's agent.
		unreachable := model.KindOf(err) == model.Unavailable
		if request.Follow && !e.Ended() && len(data) == 0 && (err == nil || unreachable) && tries.again(ctx, changed) {
			continue
		}
		if unreachable {
			// Not Unavailable, or the client would keep retrying as if there were no leader.
			err = model.Errorf(model.Conflict, "cannot read the output of job %s: %v", target, err)
		}
		// The view was taken before the read, so if it shows the job as ended, the read has missed no output.
		return api.LogsReply{Data: append([]byte{}, data...), Ended: e.Ended() && len(data) < api.MaxChunk}, cmp.Or(ctx.Err(), err)
	}
}

// readOutput reads a piece of a file of an element's latest attempt.
func (s *Service) readOutput(ctx context.Context, view *state.State, e describe.Element, target model.Target, request api.LogsRequest) ([]byte, error) {
	run, launch := e.Run, e.Job.Launch
	switch neverStarted := run == nil || run.Ended != 0 && run.Attempt == 0; {
	case neverStarted && e.Waits:
		return nil, errNotStarted
	case neverStarted && e.UnstartedEnd != nil:
		return nil, errNeverStarted(target, e.UnstartedEnd.Reason, e.UnstartedEnd.Detail)
	case run == nil:
		return nil, model.Errorf(model.NotFound, "the record of job %s has expired (see %s), so its host is no longer known", target, view.ExpiredBy(target.Job))
	case e.Ended() && !run.Ran && run.Attempt == 1:
		return nil, errNeverStarted(target, run.Reason, run.Detail)
	}
	step := view.Step(run.ID.Ref, 0)
	if int(request.Rank) >= len(step.Shares) {
		return nil, errNoRank(target, request.Rank, step)
	}
	share := step.Shares[request.Rank] // step 0 has a task on every host, or on the first alone
	host := run.Allocation.Shares[share].Host
	pathValues := e.Job.PathValues(e.Elem)
	pathValues.Rank, pathValues.Host, pathValues.HostRank = request.Rank, host, uint32(share)
	path, errorPath := launch.PathsAt(pathValues)
	if request.Stderr {
		path = errorPath
	}
	if path == "" {
		return nil, model.Errorf(model.NotFound, "job %s sent that stream to the command that ran it, and to no file; --output and --error keep one", target)
	}
	task := view.Task(host, model.TaskID{Run: run.ID, Rank: request.Rank})
	starting := task != nil && !task.Started
	if starting && request.Follow {
		return nil, nil // the file may still hold an earlier job's output, and is about to be truncated
	}

	ctx, cancel := context.WithTimeout(ctx, rpc.HostTimeout)
	defer cancel()
	file := internode.FileRequest{Path: path, Offset: request.Offset, UID: run.Request.UID, GID: launch.GID, Groups: launch.Groups}
	data, err := rpc.CallNode(ctx, s.Server, host, internode.HostFile, file)
	switch kind := model.KindOf(err); {
	case err == nil, kind == model.Unavailable:
		return data, err
	case kind == model.NotFound && (starting || !e.Ended() && run.Disposition != model.Undecided):
		return nil, nil
	case run.Reason == model.LaunchFailed:
		return nil, errNeverStarted(target, run.Reason, run.Detail)
	default:
		return nil, model.Errorf(cmp.Or(kind, model.Conflict), "on %s: %v", host, err)
	}
}

func errNeverStarted(target model.Target, reason model.Reason, detail string) error {
	return model.Errorf(model.NotFound, "job %s has no output, because it never started (%s: %s)", target, reason, detail)
}
